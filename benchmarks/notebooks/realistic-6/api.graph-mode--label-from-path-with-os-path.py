# cause: api.graph-mode
# %%
import os, glob, json, random
import numpy as np
import pandas as pd
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers
# %%
SEED = 7
keras.utils.set_random_seed(SEED)
rng = np.random.default_rng(SEED)
# %%
# stands in for the photo folders
from PIL import Image
for _k, _c in enumerate(['blight', 'healthy', 'rust']):
    os.makedirs(f'data/{_c}', exist_ok=True)
    for _i in range(8):
        _a = rng.integers(0, 60, (16, 16, 3)); _a[..., _k] += 180
        Image.fromarray(_a.astype('uint8')).save(f'data/{_c}/{_c}_{_i}.jpg')
# %%
CLASSES = sorted(os.listdir('data'))
files = sorted(glob.glob('data/*/*.jpg'))
# %%
def load(path):
    label = CLASSES.index(os.path.basename(os.path.dirname(path)))
    img = tf.io.decode_jpeg(tf.io.read_file(path), channels=3)
    return tf.image.resize(img, (12, 12)) / 255., label
# %%
model = keras.Sequential([layers.Input((12, 12, 3)), layers.GlobalAveragePooling2D(), layers.Dense(3, activation='softmax')])
model.compile('adam', 'sparse_categorical_crossentropy')
# %%
ds = tf.data.Dataset.from_tensor_slices(files).map(load).shuffle(24).batch(8)
history = model.fit(ds, epochs=2, verbose=0)
# %% repair
def load(path):
    label = tf.argmax(tf.cast(tf.strings.split(path, '/')[-2] == CLASSES, tf.int32))
    img = tf.io.decode_jpeg(tf.io.read_file(path), channels=3)
    return tf.image.resize(img, (12, 12)) / 255., label
model = keras.Sequential([layers.Input((12, 12, 3)), layers.GlobalAveragePooling2D(), layers.Dense(3, activation='softmax')])
model.compile('adam', 'sparse_categorical_crossentropy')
ds = tf.data.Dataset.from_tensor_slices(files).map(load).shuffle(24).batch(8)
history = model.fit(ds, epochs=2, verbose=0)
# %% check
_e = list(ds.unbatch().as_numpy_iterator())
assert len(history.history['loss']) == 2 and len(_e) == 24 and all(i.mean((0, 1)).argmax() == l for i, l in _e)
