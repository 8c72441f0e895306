# cause: api.keras3, api.misuse
# mentions: conv1/conv
# %%
import os, glob, json, math, random
import numpy as np
import pandas as pd
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers
keras.utils.set_random_seed(42)
print(tf.__version__)
# %%
from sklearn.datasets import load_digits
digits = load_digits()
x = (digits.images[:200] / 16).astype('float32')[..., None]
y = digits.target[:200]
# %%
config = {'growth_rate': 4, 'blocks': 2, 'classes': 10, 'epochs': 2, 'eps': 1.1e-5}
# %%
def conv_block(x, growth_rate, name):
    x1 = layers.BatchNormalization(epsilon=config['eps'], name=name + '/bn')(x)
    x1 = layers.Activation('relu', name=name + '/relu')(x1)
    x1 = layers.Conv2D(growth_rate, 3, padding='same', use_bias=False, name=name + '/conv')(x1)
    return layers.Concatenate(name=name + '/concat')([x, x1])

def DenseNet(shape):
    img_input = layers.Input(shape=shape)
    x = layers.Conv2D(6, 3, padding='same', name='conv1/conv')(img_input)
    for i in range(config['blocks']):
        x = conv_block(x, config['growth_rate'], f'dense{i + 1}')
    x = layers.GlobalAveragePooling2D(name='avg_pool')(x)
    out = layers.Dense(config['classes'], activation='softmax', name='fc')(x)
    return keras.Model(input=img_input, output=out, name='densenet')
# %%
model = DenseNet(x.shape[1:])
model.compile(keras.optimizers.SGD(0.1, momentum=0.9, nesterov=True), 'sparse_categorical_crossentropy', metrics=['accuracy'])
history = model.fit(x, y, epochs=config['epochs'], batch_size=50, verbose=0)
# %% repair
def conv_block(x, growth_rate, name):
    x1 = layers.BatchNormalization(epsilon=config['eps'], name=name + '_bn')(x)
    x1 = layers.Activation('relu', name=name + '_relu')(x1)
    x1 = layers.Conv2D(growth_rate, 3, padding='same', use_bias=False, name=name + '_conv')(x1)
    return layers.Concatenate(name=name + '_concat')([x, x1])

def DenseNet(shape):
    img_input = layers.Input(shape=shape)
    x = layers.Conv2D(6, 3, padding='same', name='conv1_conv')(img_input)
    for i in range(config['blocks']):
        x = conv_block(x, config['growth_rate'], f'dense{i + 1}')
    x = layers.GlobalAveragePooling2D(name='avg_pool')(x)
    out = layers.Dense(config['classes'], activation='softmax', name='fc')(x)
    return keras.Model(inputs=img_input, outputs=out, name='densenet')
model = DenseNet(x.shape[1:])
model.compile(keras.optimizers.SGD(0.1, momentum=0.9, nesterov=True), 'sparse_categorical_crossentropy', metrics=['accuracy'])
history = model.fit(x, y, epochs=config['epochs'], batch_size=50, verbose=0)
# %% check
assert len(history.history['loss']) == 2 and model.output_shape == (None, 10)
assert sum(isinstance(l, layers.Conv2D) for l in model.layers) == 3 and model.get_layer('fc').kernel.shape[0] == 14
