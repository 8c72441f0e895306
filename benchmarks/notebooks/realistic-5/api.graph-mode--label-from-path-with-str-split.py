# cause: api.graph-mode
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
# stands in for the photo folders
from PIL import Image
_r = np.random.default_rng(2)
for _k, _c in enumerate(['rust', 'healthy', 'mildew']):
    os.makedirs(f'data/{_c}', exist_ok=True)
    for _i in range(16):
        _a = _r.integers(0, 70, (20, 20, 3)); _a[..., _k] += 170
        Image.fromarray(_a.astype('uint8')).save(f'data/{_c}/{_c}_{_i:02d}.jpg')
# %%
CLASSES = ['healthy', 'mildew', 'rust']
paths = sorted(glob.glob('data/*/*.jpg'))
np.random.shuffle(paths)
train_paths, val_paths = paths[:36], paths[36:]
# %%
def load(path):
    label = CLASSES.index(path.split('/')[-2])
    image = tf.io.decode_jpeg(tf.io.read_file(path), channels=3)
    return tf.image.resize(image, (16, 16)) / 255., label
image, label = load(paths[0])
print(image.shape, label)
# %%
model = keras.Sequential([layers.Input((16, 16, 3)), layers.Conv2D(8, 3, activation='relu'), layers.GlobalAveragePooling2D(), layers.Dense(3, activation='softmax')])
model.compile(keras.optimizers.Adam(.03), 'sparse_categorical_crossentropy', metrics=['accuracy'])
# %%
train_ds = tf.data.Dataset.from_tensor_slices(train_paths).map(load).batch(6)
val_ds = tf.data.Dataset.from_tensor_slices(val_paths).map(load).batch(6)
history = model.fit(train_ds, epochs=5, verbose=0)
predicted = [CLASSES[i] for i in model.predict(val_ds, verbose=0).argmax(1)]
# %% repair
def load(path):
    label = tf.argmax(tf.strings.split(path, '/')[-2] == CLASSES)
    image = tf.io.decode_jpeg(tf.io.read_file(path), channels=3)
    return tf.image.resize(image, (16, 16)) / 255., label
train_ds = tf.data.Dataset.from_tensor_slices(train_paths).map(load).batch(6)
val_ds = tf.data.Dataset.from_tensor_slices(val_paths).map(load).batch(6)
history = model.fit(train_ds, epochs=5, verbose=0)
predicted = [CLASSES[i] for i in model.predict(val_ds, verbose=0).argmax(1)]
# %% check
assert len(predicted) == 12 and np.mean([p.split('/')[-2] == g for p, g in zip(val_paths, predicted)]) > .8
