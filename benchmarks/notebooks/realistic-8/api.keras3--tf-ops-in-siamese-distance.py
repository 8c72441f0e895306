# cause: api.keras3, api.graph-mode
# mentions: KerasTensor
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
def make_pairs(x, y):
    a, b, same = [], [], []
    for i in range(len(x)):
        for flag in (1, 0):
            j = np.random.choice(np.where((y == y[i]) == flag)[0])
            a.append(x[i]); b.append(x[j]); same.append(flag)
    return [np.array(a), np.array(b)], np.array(same)
pairs, same = make_pairs(x_train[:80], y_train[:80])
# %%
tower = keras.Sequential([keras.Input((8, 8)), layers.Flatten(), layers.Dense(8, activation='tanh')])
def build_siamese():
    left, right = keras.Input((8, 8)), keras.Input((8, 8))
    diff = tf.abs(tower(left) - tower(right))
    dist = tf.reduce_sum(diff, axis=1, keepdims=True)
    return keras.Model([left, right], layers.Dense(1, activation='sigmoid', name='same')(dist))
# %%
siamese = build_siamese()
siamese.compile('adam', 'binary_crossentropy')
hist = siamese.fit(pairs, same, epochs=2, verbose=0)
# %% repair
tower = keras.Sequential([keras.Input((8, 8)), layers.Flatten(), layers.Dense(8, activation='tanh')])
def build_siamese():
    left, right = keras.Input((8, 8)), keras.Input((8, 8))
    diff = keras.ops.abs(tower(left) - tower(right))
    dist = keras.ops.sum(diff, axis=1, keepdims=True)
    return keras.Model([left, right], layers.Dense(1, activation='sigmoid', name='same')(dist))
siamese = build_siamese()
siamese.compile('adam', 'binary_crossentropy')
hist = siamese.fit(pairs, same, epochs=2, verbose=0)
# %% check
_a, _b = x_test[:5], x_test[5:10]; _k, _c = siamese.get_layer('same').get_weights()
_z = np.abs(tower(_a) - tower(_b)).sum(1, keepdims=True) @ _k + _c
assert len(hist.history['loss']) == 2 and np.allclose(siamese([_a, _b]), 1 / (1 + np.exp(-_z)), atol=1e-4)
