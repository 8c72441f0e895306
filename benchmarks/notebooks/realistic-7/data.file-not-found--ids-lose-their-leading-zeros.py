# cause: data.file-not-found
# mentions: scans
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
# stands in for the competition's input folder
from PIL import Image
_r = np.random.default_rng(0)
os.makedirs('input/scans')
for _i in range(24):
    Image.fromarray((_r.integers(0, 60, (16, 16)) + 150 * (_i % 2)).astype('uint8')).save(f'input/scans/{_i * 7 + 2:05d}.png')
pd.DataFrame({'patient_id': [f'{i * 7 + 2:05d}' for i in range(24)], 'MGMT_value': np.arange(24) % 2}).to_csv('input/train_labels.csv', index=False)
# %%
labels = pd.read_csv('input/train_labels.csv')
labels['path'] = labels.patient_id.apply(lambda i: f'input/scans/{i}.png')
labels.head()
# %%
def decode(path, label):
    img = tf.io.decode_png(tf.io.read_file(path), channels=1)
    return tf.image.resize(img, (12, 12)) / 255., label
ds = tf.data.Dataset.from_tensor_slices((labels.path.values, labels.MGMT_value.values)).map(decode, tf.data.AUTOTUNE).shuffle(24).batch(8)
# %%
model = keras.Sequential([keras.Input((12, 12, 1)), layers.Conv2D(4, 3, activation='relu'), layers.GlobalAveragePooling2D(), layers.Dense(1, activation='sigmoid')])
model.compile('adam', 'binary_crossentropy', metrics=['AUC'])
# %%
history = model.fit(ds, epochs=2, verbose=0)
# %% repair
labels = pd.read_csv('input/train_labels.csv', dtype={'patient_id': str})
labels['path'] = labels.patient_id.apply(lambda i: f'input/scans/{i}.png')
labels.head()
def decode(path, label):
    img = tf.io.decode_png(tf.io.read_file(path), channels=1)
    return tf.image.resize(img, (12, 12)) / 255., label
ds = tf.data.Dataset.from_tensor_slices((labels.path.values, labels.MGMT_value.values)).map(decode, tf.data.AUTOTUNE).shuffle(24).batch(8)
model = keras.Sequential([keras.Input((12, 12, 1)), layers.Conv2D(4, 3, activation='relu'), layers.GlobalAveragePooling2D(), layers.Dense(1, activation='sigmoid')])
model.compile('adam', 'binary_crossentropy', metrics=['AUC'])
history = model.fit(ds, epochs=2, verbose=0)
# %% check
_e = [(x, t) for b, l in ds.as_numpy_iterator() for x, t in zip(b, l)]
assert len({x.tobytes() for x, _ in _e}) == 24 and all((x.mean() > .4) == t for x, t in _e) and len(history.history['loss']) == 2
