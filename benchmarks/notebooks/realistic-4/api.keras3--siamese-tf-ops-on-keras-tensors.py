# cause: api.keras3, api.graph-mode
# %%
import os, gc, glob, json, math, random, warnings
warnings.filterwarnings('ignore')
import numpy as np
import pandas as pd
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers
from sklearn.model_selection import train_test_split, KFold, StratifiedKFold
print(tf.__version__)
# %%
SEED = 7
keras.utils.set_random_seed(SEED)
# %%
from sklearn.datasets import load_digits
digits = load_digits()
x_train, x_test, y_train, y_test = train_test_split(digits.images[:400].astype('float32') / 16, digits.target[:400], test_size=80, random_state=1, stratify=digits.target[:400])
print(x_train.shape, y_train.shape)
# %%
def make_pairs(x, y):
    j = np.random.permutation(len(x))
    j[::2] = [np.random.choice(np.where(y == k)[0]) for k in y[::2]]
    return [x, x[j]], (y == y[j]).astype('float32')
pairs, same = make_pairs(x_train, y_train)
tower = keras.Sequential([layers.Input((8, 8)), layers.Flatten(), layers.Dense(12, activation='tanh')], name='tower')
# %%
left, right = layers.Input((8, 8)), layers.Input((8, 8))
a, b = tower(left), tower(right)
l1 = tf.abs(a - b)
dot = tf.reduce_sum(a * b, axis=1, keepdims=True)
feat = tf.concat([l1, dot], axis=-1)
siamese = keras.Model([left, right], layers.Dense(1, activation='sigmoid', name='head')(feat))
siamese.compile('adam', 'binary_crossentropy')
history = siamese.fit(pairs, same, epochs=2, verbose=0)
# %% repair
left, right = layers.Input((8, 8)), layers.Input((8, 8))
a, b = tower(left), tower(right)
l1 = keras.ops.abs(a - b)
dot = keras.ops.sum(a * b, axis=1, keepdims=True)
feat = keras.ops.concatenate([l1, dot], axis=-1)
siamese = keras.Model([left, right], layers.Dense(1, activation='sigmoid', name='head')(feat))
siamese.compile('adam', 'binary_crossentropy')
history = siamese.fit(pairs, same, epochs=2, verbose=0)
# %% check
_a, _b = [np.array(tower(p[:5])) for p in pairs]
_e = siamese.get_layer('head')(np.c_[abs(_a - _b), (_a * _b).sum(1)])
assert np.allclose(_e, siamese([p[:5] for p in pairs]), atol=1e-4) and len(history.history['loss']) == 2
