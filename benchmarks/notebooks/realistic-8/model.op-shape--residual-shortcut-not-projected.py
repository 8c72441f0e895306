# cause: model.op-shape, model.input-shape
# %%
import os, glob, math, warnings
warnings.filterwarnings('ignore')
import numpy as np
import pandas as pd
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers
from sklearn.model_selection import train_test_split
keras.utils.set_random_seed(42)
print(tf.__version__)
# %%
from sklearn.datasets import load_digits
digits = load_digits()
x_train, x_test, y_train, y_test = train_test_split(digits.images[:400], digits.target[:400], test_size=80, random_state=1)
x_train, x_test = x_train.astype('float32') / 16, x_test.astype('float32') / 16
print(x_train.shape, y_train.shape)
# %%
def res_block(x, filters, stride=1):
    shortcut = x
    x = layers.Conv2D(filters, 3, strides=stride, padding='same', activation='relu')(x)
    x = layers.Conv2D(filters, 3, padding='same')(x)
    return layers.ReLU()(layers.Add()([x, shortcut]))
# %%
inputs = keras.Input((8, 8, 1))
x = layers.Conv2D(4, 3, padding='same')(inputs)
x = res_block(x, 4)
x = res_block(x, 8, stride=2)
model = keras.Model(inputs, layers.Dense(10, activation='softmax')(layers.Flatten()(x)))
model.compile('adam', 'sparse_categorical_crossentropy')
history = model.fit(x_train[..., None], y_train, epochs=1, verbose=0)
# %% repair
def res_block(x, filters, stride=1):
    shortcut = x if stride == 1 and x.shape[-1] == filters else layers.Conv2D(filters, 1, strides=stride)(x)
    x = layers.Conv2D(filters, 3, strides=stride, padding='same', activation='relu')(x)
    x = layers.Conv2D(filters, 3, padding='same')(x)
    return layers.ReLU()(layers.Add()([x, shortcut]))
inputs = keras.Input((8, 8, 1))
x = layers.Conv2D(4, 3, padding='same')(inputs)
x = res_block(x, 4)
x = res_block(x, 8, stride=2)
model = keras.Model(inputs, layers.Dense(10, activation='softmax')(layers.Flatten()(x)))
model.compile('adam', 'sparse_categorical_crossentropy')
history = model.fit(x_train[..., None], y_train, epochs=1, verbose=0)
# %% check
_a = [l for l in model.layers if isinstance(l, layers.Add)]
assert [tuple(l.output.shape[1:]) for l in _a] == [(8, 8, 4), (4, 4, 8)] and np.isfinite(history.history['loss']).all()
