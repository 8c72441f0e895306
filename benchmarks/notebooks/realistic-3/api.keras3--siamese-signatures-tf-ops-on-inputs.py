# cause: api.keras3, api.graph-mode
# mentions: KerasTensor
# %%
import os, gc, glob, json, math, random, warnings
warnings.filterwarnings('ignore')
import numpy as np
import pandas as pd
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers
print(tf.__version__)
# %%
SEED = 42
keras.utils.set_random_seed(SEED)
# %%
# stands in for the input data
_r = np.random.default_rng(2)
_proto = _r.random((6, 12, 12, 1))
writers = np.repeat(np.arange(6), 8)
scans = (_proto[writers] + _r.normal(0, .05, (48, 12, 12, 1))).astype('float32')
# %%
def make_pairs(images, labels):
    pairs, same = [], []
    for i, l in enumerate(labels):
        pairs += [(images[i], images[np.random.choice(np.where(labels == l)[0])]), (images[i], images[np.random.choice(np.where(labels != l)[0])])]
        same += [1., 0.]
    return np.array(pairs), np.array(same)
pairs, same = make_pairs(scans, writers)
# %%
encoder = keras.Sequential([layers.Input((12, 12, 1)), layers.Conv2D(4, 3, activation='relu'), layers.Flatten(), layers.Dense(8)], name='encoder')
def build_siamese():
    a, b = layers.Input((12, 12, 1), name='reference'), layers.Input((12, 12, 1), name='questioned')
    ea = tf.math.l2_normalize(encoder(a), axis=1)
    eb = tf.math.l2_normalize(encoder(b), axis=1)
    feats = tf.concat([tf.abs(ea - eb), tf.reduce_sum(ea * eb, axis=1, keepdims=True)], axis=-1)
    return keras.Model([a, b], layers.Dense(1, activation='sigmoid')(feats))
# %%
siamese = build_siamese()
siamese.compile('rmsprop', 'binary_crossentropy', metrics=['accuracy'])
hist = siamese.fit([pairs[:, 0], pairs[:, 1]], same, epochs=2, verbose=0)
# %% repair
encoder = keras.Sequential([layers.Input((12, 12, 1)), layers.Conv2D(4, 3, activation='relu'), layers.Flatten(), layers.Dense(8)], name='encoder')
def build_siamese():
    a, b = layers.Input((12, 12, 1), name='reference'), layers.Input((12, 12, 1), name='questioned')
    ea = keras.ops.normalize(encoder(a), axis=1)
    eb = keras.ops.normalize(encoder(b), axis=1)
    feats = keras.ops.concatenate([keras.ops.abs(ea - eb), keras.ops.sum(ea * eb, axis=1, keepdims=True)], axis=-1)
    return keras.Model([a, b], layers.Dense(1, activation='sigmoid')(feats))
siamese = build_siamese()
siamese.compile('rmsprop', 'binary_crossentropy', metrics=['accuracy'])
hist = siamese.fit([pairs[:, 0], pairs[:, 1]], same, epochs=2, verbose=0)
# %% check
assert len(hist.history['loss']) == 2
_a, _b = [(lambda e: e / np.linalg.norm(e, axis=1, keepdims=True))(encoder(pairs[:6, k]).numpy()) for k in (0, 1)]
_w, _c = siamese.layers[-1].get_weights()
assert np.allclose(siamese([pairs[:6, 0], pairs[:6, 1]]), 1 / (1 + np.exp(-np.c_[abs(_a - _b), (_a * _b).sum(1)] @ _w - _c)), atol=1e-4)
