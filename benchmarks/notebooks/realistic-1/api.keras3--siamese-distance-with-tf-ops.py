# cause: api.keras3, api.graph-mode
# %%
import os, gc, random, warnings
import numpy as np # linear algebra
import pandas as pd # data processing, CSV file I/O (e.g. pd.read_csv)
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers
warnings.simplefilter('ignore')
print(tf.__version__)
# %%
SEED = 2024
keras.utils.set_random_seed(SEED)
# %%
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
data = load_digits()
X = (data.images[:400, :, :, None] / 16).astype('float32')
y = data.target[:400]
X_train, X_val, y_train, y_val = train_test_split(X, y, test_size=80, stratify=y, random_state=1)
print('train', X_train.shape, 'val', X_val.shape)
# %%
def make_pairs(images, labels):
    rng = np.random.default_rng(SEED)
    left, right, same = [], [], []
    for i in range(len(images)):
        match = i % 2
        j = rng.choice(np.where((labels == labels[i]) == match)[0])
        left.append(images[i]); right.append(images[j]); same.append(match)
    return [np.array(left), np.array(right)], np.array(same, dtype='float32')
pairs_train, same_train = make_pairs(X_train, y_train)
pairs_val, same_val = make_pairs(X_val, y_val)
# %%
tower = keras.Sequential([keras.Input((8, 8, 1)), layers.Flatten(), layers.Dense(16, activation='relu'), layers.Dense(8)], name='tower')

def contrastive_loss(y_true, dist, margin=1.0):
    y_true = tf.reshape(tf.cast(y_true, dist.dtype), (-1, 1))
    return tf.reduce_mean(y_true * tf.square(dist) + (1 - y_true) * tf.square(tf.maximum(margin - dist, 0)))
# %%
def build_siamese():
    a, b = keras.Input((8, 8, 1), name='left'), keras.Input((8, 8, 1), name='right')
    ea = tf.math.l2_normalize(tower(a), axis=1)
    eb = tf.math.l2_normalize(tower(b), axis=1)
    sq = tf.reduce_sum(tf.square(ea - eb), axis=1, keepdims=True)
    dist = tf.sqrt(tf.maximum(sq, 1e-7))
    return keras.Model([a, b], dist)
# %%
siamese = build_siamese()
siamese.compile(optimizer=keras.optimizers.RMSprop(5e-3), loss=contrastive_loss)
history = siamese.fit(pairs_train, same_train, validation_data=(pairs_val, same_val), epochs=2, verbose=0)
# %% repair
def build_siamese():
    a, b = keras.Input((8, 8, 1), name='left'), keras.Input((8, 8, 1), name='right')
    ea = keras.ops.normalize(tower(a), axis=1)
    eb = keras.ops.normalize(tower(b), axis=1)
    sq = keras.ops.sum(keras.ops.square(ea - eb), axis=1, keepdims=True)
    dist = keras.ops.sqrt(keras.ops.maximum(sq, 1e-7))
    return keras.Model([a, b], dist)
siamese = build_siamese()
siamese.compile(optimizer=keras.optimizers.RMSprop(5e-3), loss=contrastive_loss)
history = siamese.fit(pairs_train, same_train, validation_data=(pairs_val, same_val), epochs=2, verbose=0)
# %% check
assert len(history.history['val_loss']) == 2 and np.isfinite(history.history['loss']).all()
_a, _b = (np.asarray(tower(p)) for p in pairs_val)
_a, _b = (e / np.linalg.norm(e, axis=1, keepdims=True) for e in (_a, _b))
assert np.allclose(np.asarray(siamese(pairs_val)), np.linalg.norm(_a - _b, axis=1, keepdims=True), atol=2e-3)
assert len(siamese.trainable_weights) == 4
