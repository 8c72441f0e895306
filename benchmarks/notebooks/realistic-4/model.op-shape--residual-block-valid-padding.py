# cause: model.op-shape
# %%
import numpy as np # linear algebra
import pandas as pd # data processing, CSV file I/O (e.g. pd.read_csv)
import os, glob, math, json, random
from sklearn.model_selection import train_test_split, KFold, StratifiedKFold
# %%
import tensorflow as tf
import keras
from keras import layers
def set_seed(seed=2021):
    os.environ['PYTHONHASHSEED'] = str(seed)
    keras.utils.set_random_seed(seed)
set_seed()
print('Num GPUs Available:', len(tf.config.list_physical_devices('GPU')))
# %%
from sklearn.datasets import load_digits
digits = load_digits()
x_train, x_test, y_train, y_test = train_test_split(digits.images[:400].astype('float32') / 16, digits.target[:400], test_size=80, random_state=1, stratify=digits.target[:400])
print(x_train.shape, y_train.shape)
x_train, x_test = x_train[..., None], x_test[..., None]
# %%
def identity_block(x, f):
    y = layers.Conv2D(f, 3, activation='relu')(x)
    y = layers.Conv2D(f, 3)(y)
    return layers.ReLU()(layers.Add()([x, y]))
def tiny_resnet():
    i = layers.Input((8, 8, 1))
    x = identity_block(layers.Conv2D(4, 3, padding='same')(i), 4)
    return keras.Model(i, layers.Dense(10, activation='softmax')(layers.Flatten()(x)))
# %%
model = tiny_resnet()
model.compile('adam', 'sparse_categorical_crossentropy')
history = model.fit(x_train, y_train, epochs=2, verbose=0)
# %% repair
def identity_block(x, f):
    y = layers.Conv2D(f, 3, activation='relu', padding='same')(x)
    y = layers.Conv2D(f, 3, padding='same')(y)
    return layers.ReLU()(layers.Add()([x, y]))
def tiny_resnet():
    i = layers.Input((8, 8, 1))
    x = identity_block(layers.Conv2D(4, 3, padding='same')(i), 4)
    return keras.Model(i, layers.Dense(10, activation='softmax')(layers.Flatten()(x)))
model = tiny_resnet()
model.compile('adam', 'sparse_categorical_crossentropy')
history = model.fit(x_train, y_train, epochs=2, verbose=0)
# %% check
assert [tuple(l.output.shape) for l in model.layers if isinstance(l, layers.Add)] == [(None, 8, 8, 4)]
assert [l.kernel_size for l in model.layers if isinstance(l, layers.Conv2D)] == [(3, 3)] * 3 and len(history.history['loss']) == 2
