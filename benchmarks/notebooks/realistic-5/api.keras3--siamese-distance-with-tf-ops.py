# cause: api.keras3, api.graph-mode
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
np.savez('signatures.npz', x=_x.astype('uint8'), y=_y)
# %%
raw = np.load('signatures.npz')
x_train, y_train, x_test, y_test = raw['x'][:144], raw['y'][:144], raw['x'][144:], raw['y'][144:]
print(x_train.shape, np.bincount(y_train))
# %%
def make_pairs(x, y, n):
    rng = np.random.default_rng(0)
    a, b = rng.integers(len(x), size=(2, n))
    return [x[a] / 255., x[b] / 255.], (y[a] == y[b]).astype('float32')
pairs_train, same_train = make_pairs(x_train, y_train, 256)
pairs_test, same_test = make_pairs(x_test, y_test, 60)
# %%
tower = keras.Sequential([layers.Input((12, 12)), layers.Flatten(), layers.Dense(8)], name='tower')
# %%
def build_siamese():
    left, right = layers.Input((12, 12)), layers.Input((12, 12))
    squared = tf.reduce_sum(tf.square(tower(left) - tower(right)), axis=1, keepdims=True)
    distance = tf.sqrt(tf.maximum(squared, 1e-7))
    return keras.Model([left, right], distance)
def contrastive(y, d):
    y = tf.reshape(y, (-1, 1))
    return tf.reduce_mean(y * d ** 2 + (1 - y) * tf.maximum(2. - d, 0) ** 2)
# %%
siamese = build_siamese()
siamese.compile(keras.optimizers.Adam(.01), contrastive)
history = siamese.fit(pairs_train, same_train, epochs=4, verbose=0)
dist = siamese.predict(pairs_test, verbose=0).ravel()
print('pair accuracy', ((dist < 1) == same_test).mean())
# %% repair
def build_siamese():
    left, right = layers.Input((12, 12)), layers.Input((12, 12))
    squared = keras.ops.sum(keras.ops.square(tower(left) - tower(right)), axis=1, keepdims=True)
    return keras.Model([left, right], keras.ops.sqrt(keras.ops.maximum(squared, 1e-7)))
siamese = build_siamese()
siamese.compile(keras.optimizers.Adam(.01), contrastive)
history = siamese.fit(pairs_train, same_train, epochs=4, verbose=0)
dist = siamese.predict(pairs_test, verbose=0).ravel()
print('pair accuracy', ((dist < 1) == same_test).mean())
# %% check
_e = [np.asarray(tower(p)) for p in pairs_test]
assert np.allclose(dist, np.linalg.norm(_e[0] - _e[1], axis=1), atol=2e-3)
assert len(history.history['loss']) == 4 and ((dist < 1) == same_test).mean() > .85
