# cause: data.uneven-batch, model.input-shape
# mentions: channels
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
# stands in for the sprite folder
from PIL import Image
_r = np.random.default_rng(0)
os.makedirs('sprites')
for _i in range(24):
    _a = _r.integers(0, 80, (20, 20, 3)); _a[..., _i % 2] += 160
    Image.fromarray(_a.astype('uint8')).convert('RGBA' if _i % 5 == 2 else 'RGB').save(f'sprites/{_i:03d}.png')
pokemon = pd.DataFrame({'file': sorted(glob.glob('sprites/*.png')), 'type': ['Fire', 'Grass'] * 12})
# %%
codes, type_names = pd.factorize(pokemon['type'])
def parse(file, label):
    img = tf.io.decode_png(tf.io.read_file(file))
    img = tf.image.resize(tf.image.convert_image_dtype(img, tf.float32), (16, 16))
    return img, tf.one_hot(label, len(type_names))
dataset = tf.data.Dataset.from_tensor_slices((pokemon.file.tolist(), codes)).map(parse).batch(8)
# %%
model = keras.Sequential([keras.Input((16, 16, 3)), layers.Conv2D(4, 3, activation='relu'), layers.MaxPool2D(), layers.Flatten(), layers.Dense(len(type_names), activation='softmax')])
model.compile('adam', 'categorical_crossentropy', metrics=['accuracy'])
# %%
history = model.fit(dataset, epochs=2, verbose=0)
# %% repair
codes, type_names = pd.factorize(pokemon['type'])
def parse(file, label):
    img = tf.io.decode_png(tf.io.read_file(file), channels=3)
    img = tf.image.resize(tf.image.convert_image_dtype(img, tf.float32), (16, 16))
    return img, tf.one_hot(label, len(type_names))
dataset = tf.data.Dataset.from_tensor_slices((pokemon.file.tolist(), codes)).map(parse).batch(8)
model = keras.Sequential([keras.Input((16, 16, 3)), layers.Conv2D(4, 3, activation='relu'), layers.MaxPool2D(), layers.Flatten(), layers.Dense(len(type_names), activation='softmax')])
model.compile('adam', 'categorical_crossentropy', metrics=['accuracy'])
history = model.fit(dataset, epochs=2, verbose=0)
# %% check
_x, _t = [np.concatenate(p) for p in zip(*dataset.as_numpy_iterator())]
assert _x.shape == (24, 16, 16, 3) and (_x.mean((1, 2)).argmax(1) == _t.argmax(1)).all() and len(history.history['loss']) == 2
