# cause: api.keras3, api.misuse
# mentions: experimental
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
_r = np.random.default_rng(7)
leaves = _r.integers(0, 255, (40, 20, 20, 3)).astype('float32')
disease = _r.integers(0, 4, 40)
# %%
%%writefile leaf_models.py
import tensorflow as tf
from tensorflow.keras import layers

def front(size):
    return tf.keras.Sequential([
        layers.experimental.preprocessing.Resizing(size, size),
        layers.experimental.preprocessing.Rescaling(1. / 255),
        tf.keras.layers.experimental.preprocessing.RandomFlip('horizontal'),
    ], name='front')

def build(size, n_classes):
    model = tf.keras.Sequential([layers.Input((20, 20, 3)), front(size), layers.Conv2D(4, 3, activation='relu'),
                                 layers.GlobalAveragePooling2D(), layers.Dense(n_classes, activation='softmax')])
    model.compile(tf.keras.optimizers.legacy.SGD(learning_rate=0.03, momentum=0.9), 'sparse_categorical_crossentropy')
    return model
# %%
from leaf_models import build
config = dict(size=16, n_classes=4)
ds = tf.data.Dataset.from_tensor_slices((leaves, disease)).batch(8).prefetch(1)
# %%
model = build(**config)
history = model.fit(ds, epochs=2, verbose=0)
# %% repair
import importlib, leaf_models
_t = open('leaf_models.py').read().replace('.experimental.preprocessing', '').replace('.legacy', '')
with open('leaf_models.py', 'w') as _f:
    _f.write(_t)
build = importlib.reload(leaf_models).build
model = build(**config)
history = model.fit(ds, epochs=2, verbose=0)
# %% check
assert len(history.history['loss']) == 2
assert [type(l).__name__ for l in model.get_layer('front').layers] == ['Resizing', 'Rescaling', 'RandomFlip']
assert 'SGD' in type(model.optimizer).__name__ and model.optimizer.momentum == .9 and abs(float(model.optimizer.learning_rate) - .03) < 1e-6
