# cause: model.input-shape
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
import cv2
HEIGHT, WIDTH = 8, 14
CLASSES = sorted(os.listdir('data'))
# %%
def read_image(path):
    return cv2.resize(cv2.cvtColor(cv2.imread(path), cv2.COLOR_BGR2RGB), (HEIGHT, WIDTH)) / 255.
files = sorted(glob.glob('data/*/*.jpg'))
X = np.array([read_image(f) for f in files])
y = keras.utils.to_categorical([CLASSES.index(f.split('/')[1]) for f in files])
# %%
inp = keras.Input((HEIGHT, WIDTH, 3))
model = keras.Model(inp, layers.Dense(3, activation='softmax')(layers.Flatten()(layers.Conv2D(4, 3)(inp))))
model.compile(keras.optimizers.Adam(.01), 'sparse_categorical_crossentropy')
# %%
history = model.fit(X, y, epochs=6, batch_size=8, verbose=0)
names = [CLASSES[i] for i in model.predict(X).argmax(1)]
# %% repair
def read_image(path):
    return cv2.resize(cv2.cvtColor(cv2.imread(path), cv2.COLOR_BGR2RGB), (WIDTH, HEIGHT)) / 255.
files = sorted(glob.glob('data/*/*.jpg'))
X = np.array([read_image(f) for f in files])
y = keras.utils.to_categorical([CLASSES.index(f.split('/')[1]) for f in files])
inp = keras.Input((HEIGHT, WIDTH, 3))
model = keras.Model(inp, layers.Dense(3, activation='softmax')(layers.Flatten()(layers.Conv2D(4, 3)(inp))))
model.compile(keras.optimizers.Adam(.01), 'categorical_crossentropy')
history = model.fit(X, y, epochs=6, batch_size=8, verbose=0)
names = [CLASSES[i] for i in model.predict(X).argmax(1)]
# %% check
assert names == [f.split('/')[1] for f in files] and len(history.history['loss']) == 6
