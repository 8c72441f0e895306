# cause: model.op-shape
# %%
import os, glob, json
import numpy as np
import pandas as pd
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers
keras.utils.set_random_seed(42)
print(tf.__version__)
# %%
# stands in for the data set: three kinds of 12x12 grey pictures
_r = np.random.default_rng(3)
_y = _r.permutation(np.arange(180) % 3)
_x = _r.integers(0, 60, (180, 12, 12))
for _i, _k in enumerate(_y):
    _x[_i, 4 * _k:4 * _k + 4] += 180
np.savez('wafers.npz', x=_x.astype('uint8'), y=_y)
# %%
raw = np.load('wafers.npz')
x_train, y_train, x_test, y_test = raw['x'][:144], raw['y'][:144], raw['x'][144:], raw['y'][144:]
print(x_train.shape, np.bincount(y_train))
# %%
x_train, x_test = x_train[..., None] / 255., x_test[..., None] / 255.
# %%
def res_block(x, filters, stride=1):
    y = layers.Conv2D(filters, 3, strides=stride, padding='same', activation='relu')(x)
    y = layers.Conv2D(filters, 3, padding='same')(y)
    return layers.ReLU()(layers.Add()([x, y]))
# %%
def small_resnet():
    inp = layers.Input((12, 12, 1))
    x = layers.Conv2D(4, 3, padding='same')(inp)
    x = res_block(res_block(x, 4), 8, stride=2)
    return keras.Model(inp, layers.Dense(3, activation='softmax')(layers.Flatten()(x)))
# %%
model = small_resnet()
model.compile(keras.optimizers.Adam(.01), 'sparse_categorical_crossentropy', metrics=['accuracy'])
history = model.fit(x_train, y_train, epochs=3, batch_size=16, verbose=0)
accuracy = model.evaluate(x_test, y_test, verbose=0, return_dict=True)['acc']
# %% repair
def res_block(x, filters, stride=1):
    y = layers.Conv2D(filters, 3, strides=stride, padding='same', activation='relu')(x)
    y = layers.Conv2D(filters, 3, padding='same')(y)
    if stride != 1 or x.shape[-1] != filters:
        x = layers.Conv2D(filters, 1, strides=stride)(x)
    return layers.ReLU()(layers.Add()([x, y]))
model = small_resnet()
model.compile(keras.optimizers.Adam(.01), 'sparse_categorical_crossentropy', metrics=['accuracy'])
history = model.fit(x_train, y_train, epochs=3, batch_size=16, verbose=0)
accuracy = model.evaluate(x_test, y_test, verbose=0, return_dict=True)['accuracy']
# %% check
assert accuracy > .9 and len(history.history['loss']) == 3
assert [tuple(l.output.shape[1:]) for l in model.layers if isinstance(l, layers.Add)] == [(12, 12, 4), (6, 6, 8)]
