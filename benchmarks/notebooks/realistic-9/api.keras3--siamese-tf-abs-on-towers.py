# cause: api.keras3, api.graph-mode
# mentions: KerasTensor
# %%
# stands in for the attached data set
import os
import numpy as np
import pandas as pd
_g = np.random.default_rng(9)
_proto = _g.random((4, 12, 12)) > .6
_y = _g.permutation(np.arange(240) % 4)
_x = (_proto[_y] * 180 + _g.integers(0, 70, (240, 12, 12))).astype('uint8')
np.savez('glyphs.npz', x_train=_x[:192], y_train=_y[:192], x_test=_x[192:], y_test=_y[192:])
# %%
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers as L
keras.utils.set_random_seed(0)
EMB_DIM = 8
EPOCHS = 3
# %%
with np.load('glyphs.npz') as f:
    images, labels = f['x_train'][..., None] / 255.0, f['y_train']
print(images.shape, np.bincount(labels))
# %%
def make_pairs(images, labels):
    left, right, same = [], [], []
    for img, lab in zip(images, labels):
        for target in (1, 0):
            pool = np.where((labels == lab) == bool(target))[0]
            left.append(img)
            right.append(images[np.random.choice(pool)])
            same.append(target)
    return np.array(left), np.array(right), np.array(same, dtype='float32')

left, right, same = make_pairs(images, labels)
# %%
tower = keras.Sequential([L.Input((12, 12, 1)), L.Conv2D(4, 3, activation='relu'), L.Flatten(), L.Dense(EMB_DIM)], name='tower')
tower.summary()
# %%
def build_siamese():
    a, b = L.Input((12, 12, 1), name='anchor'), L.Input((12, 12, 1), name='other')
    ea = tf.math.l2_normalize(tower(a), axis=1)
    eb = tf.math.l2_normalize(tower(b), axis=1)
    features = tf.concat([tf.abs(ea - eb), ea * eb], axis=-1)
    return keras.Model([a, b], L.Dense(1, activation='sigmoid', name='match')(features))
# %%
siamese = build_siamese()
siamese.compile(keras.optimizers.Adam(5e-3), 'binary_crossentropy', metrics=['accuracy'])
history = siamese.fit([left, right], same, validation_split=0.2, epochs=EPOCHS, verbose=0)
# %% repair
def build_siamese():
    a, b = L.Input((12, 12, 1), name='anchor'), L.Input((12, 12, 1), name='other')
    ea = L.UnitNormalization()(tower(a))
    eb = L.UnitNormalization()(tower(b))
    features = L.Concatenate()([keras.ops.abs(ea - eb), ea * eb])
    return keras.Model([a, b], L.Dense(1, activation='sigmoid', name='match')(features))
siamese = build_siamese()
siamese.compile(keras.optimizers.Adam(5e-3), 'binary_crossentropy', metrics=['accuracy'])
history = siamese.fit([left, right], same, validation_split=0.2, epochs=EPOCHS, verbose=0)
# %% check
assert len(history.history['val_loss']) == 3
_a, _b = (np.asarray(tower(_v[:8])) for _v in (left, right))
_a, _b = (_v / np.linalg.norm(_v, axis=1, keepdims=True) for _v in (_a, _b))
_want = siamese.get_layer('match')(np.c_[abs(_a - _b), _a * _b])
assert np.allclose(siamese.predict([left[:8], right[:8]], verbose=0), _want, atol=1e-4), 'the pair features changed'
