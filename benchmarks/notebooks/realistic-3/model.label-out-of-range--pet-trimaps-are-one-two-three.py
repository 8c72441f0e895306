# cause: model.label-out-of-range
# mentions: 3
# %%
# This Python 3 environment comes with many helpful analytics libraries installed
import numpy as np # linear algebra
import pandas as pd # data processing, CSV file I/O (e.g. pd.read_csv)
import os, gc, glob, json, math, random
# %%
import tensorflow as tf
import keras
from keras import layers
try:
    import matplotlib.pyplot as plt
except ImportError:
    plt = None
print('Num GPUs Available:', len(tf.config.list_physical_devices('GPU')))
# %%
def set_seed(seed):
    random.seed(seed)
    np.random.seed(seed)
    keras.utils.set_random_seed(seed)
SEED = 2024
set_seed(SEED)
# %%
# stands in for the input data
_r = np.random.default_rng(33)
masks = np.ones((16, 12, 12), 'uint8') * 2   # 1 pet, 2 background, 3 border
for _m in masks:
    _a, _b = _r.integers(0, 5, 2); _m[_a:_a + 7, _b:_b + 7] = 3; _m[_a + 1:_a + 6, _b + 1:_b + 6] = 1
images = (np.eye(3)[masks - 1] * 200 + _r.integers(0, 50, (16, 12, 12, 3))).astype('uint8')
# %%
CLASS_NAMES = ['pet', 'background', 'border']
def normalize(image, mask):
    return tf.cast(image, tf.float32) / 255., tf.cast(mask, tf.int32)
full = tf.data.Dataset.from_tensor_slices((images, masks)).map(normalize)
train_batches, test_batches = full.take(12).batch(2), full.skip(12).batch(2)
# %%
def fcn(n):
    inp = layers.Input((12, 12, 3))
    return keras.Model(inp, layers.Conv2D(n, 1)(layers.Conv2D(8, 1, activation='tanh')(inp)))
model = fcn(len(CLASS_NAMES))
model.compile(keras.optimizers.Adam(.08), keras.losses.SparseCategoricalCrossentropy(from_logits=True), metrics=['accuracy'])
# %%
history = model.fit(train_batches, validation_data=test_batches, epochs=4, verbose=0)
pred = model.predict(test_batches, verbose=0).argmax(-1)
share = {name: float((pred == k).mean()) for k, name in enumerate(CLASS_NAMES)}
# %% repair
CLASS_NAMES = ['pet', 'background', 'border']
def normalize(image, mask):
    return tf.cast(image, tf.float32) / 255., tf.cast(mask, tf.int32) - 1
full = tf.data.Dataset.from_tensor_slices((images, masks)).map(normalize)
train_batches, test_batches = full.take(12).batch(2), full.skip(12).batch(2)
history = model.fit(train_batches, validation_data=test_batches, epochs=4, verbose=0)
pred = model.predict(test_batches, verbose=0).argmax(-1)
share = {name: float((pred == k).mean()) for k, name in enumerate(CLASS_NAMES)}
# %% check
assert history.history['val_accuracy'][-1] > .9 and abs(share['pet'] - 25 / 144) < .05 and abs(share['background'] - 95 / 144) < .05, share
