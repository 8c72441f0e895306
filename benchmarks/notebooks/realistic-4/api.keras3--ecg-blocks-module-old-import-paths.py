# cause: api.keras3
# %%
import numpy as np # linear algebra
import pandas as pd # data processing, CSV file I/O (e.g. pd.read_csv)
import os, glob, math, json, random
from sklearn.model_selection import train_test_split, KFold, StratifiedKFold
# %%
import tensorflow as tf
import keras
from keras import layers
def set_seed(seed=2021):
    os.environ['PYTHONHASHSEED'] = str(seed)
    keras.utils.set_random_seed(seed)
set_seed()
print('Num GPUs Available:', len(tf.config.list_physical_devices('GPU')))
# %%
_r = np.random.default_rng(0)
y = np.arange(96) % 2
beats = (np.sin(np.linspace(0, 6, 32)[None] * (1 + y[:, None])) + _r.normal(0, .1, (96, 32)))[..., None].astype('float32')
# %%
%%writefile ecg_blocks.py
from keras import layers
from keras.layers.advanced_activations import LeakyReLU
from keras.layers.normalization import BatchNormalization

def conv_block(x, filters):
    x = layers.Conv1D(filters, 5, padding='same')(x)
    return LeakyReLU(0.15)(BatchNormalization(momentum=0.8)(x))
# %%
WIDTHS = (4, 8)
# %%
from ecg_blocks import conv_block
x = inp = layers.Input((32, 1))
for w in WIDTHS:
    x = conv_block(x, w)
model = keras.Model(inp, layers.Dense(1, activation='sigmoid')(layers.GlobalMaxPooling1D()(x)))
model.compile('adam', 'binary_crossentropy')
history = model.fit(beats, y, epochs=2, verbose=0)
# %% repair
src = open('ecg_blocks.py').read().replace('.advanced_activations', '').replace('.normalization', '')
with open('ecg_blocks.py', 'w') as f:
    f.write(src)
from ecg_blocks import conv_block
x = inp = layers.Input((32, 1))
for w in WIDTHS:
    x = conv_block(x, w)
model = keras.Model(inp, layers.Dense(1, activation='sigmoid')(layers.GlobalMaxPooling1D()(x)))
model.compile('adam', 'binary_crossentropy')
history = model.fit(beats, y, epochs=2, verbose=0)
# %% check
assert [l.negative_slope for l in model.layers if isinstance(l, layers.LeakyReLU)] == [.15, .15]
assert [l.momentum for l in model.layers if isinstance(l, layers.BatchNormalization)] == [.8, .8] and len(history.history['loss']) == 2
