# cause: data.python-callback
# mentions: read_volume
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
# stands in for the preprocessed CT volumes
_r = np.random.default_rng(0)
os.makedirs('volumes')
for _i in range(16):
    np.save(f'volumes/case_{_i:02d}.npy', _r.normal(-400 + 500 * (_i % 2), 50, (8, 8, 6)).astype('float32'))
meta = pd.DataFrame({'path': sorted(glob.glob('volumes/*.npy')), 'abnormal': np.arange(16) % 2})
# %%
def read_volume(path):
    vol = np.load(path)
    vol = (np.clip(vol, -1000, 400) + 1000) / 1400
    return vol[..., np.newaxis].astype('float32')
def tf_read(path, label):
    vol = tf.py_function(read_volume, [path], tf.float32)
    vol.set_shape((8, 8, 6, 1))
    return vol, label
train_ds = tf.data.Dataset.from_tensor_slices((meta.path.tolist(), meta.abnormal.values)).map(tf_read).batch(4)
# %%
inputs = keras.Input((8, 8, 6, 1))
x = layers.Conv3D(3, 3, activation='relu')(inputs)
x = layers.GlobalAveragePooling3D()(x)
model = keras.Model(inputs, layers.Dense(1, activation='sigmoid')(x), name='cnn3d')
model.compile('adam', 'binary_crossentropy', metrics=['acc'])
# %%
history = model.fit(train_ds, epochs=2, verbose=0)
# %% repair
def read_volume(path):
    vol = np.load(path.numpy().decode())
    vol = (np.clip(vol, -1000, 400) + 1000) / 1400
    return vol[..., np.newaxis].astype('float32')
def tf_read(path, label):
    vol = tf.py_function(read_volume, [path], tf.float32)
    vol.set_shape((8, 8, 6, 1))
    return vol, label
train_ds = tf.data.Dataset.from_tensor_slices((meta.path.tolist(), meta.abnormal.values)).map(tf_read).batch(4)
inputs = keras.Input((8, 8, 6, 1))
x = layers.Conv3D(3, 3, activation='relu')(inputs)
x = layers.GlobalAveragePooling3D()(x)
model = keras.Model(inputs, layers.Dense(1, activation='sigmoid')(x), name='cnn3d')
model.compile('adam', 'binary_crossentropy', metrics=['acc'])
history = model.fit(train_ds, epochs=2, verbose=0)
# %% check
_x = np.concatenate([x for x, _ in train_ds])
assert len(history.history['loss']) == 2 and _x.shape == (16, 8, 8, 6, 1)
assert np.allclose(_x[5, ..., 0], (np.clip(np.load('volumes/case_05.npy'), -1000, 400) + 1000) / 1400, atol=1e-5)
