# cause: model.loss-mismatch, model.op-shape
# mentions: 4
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
_r = np.random.default_rng(35)
load = (np.sin(np.arange(140) / 4) + _r.normal(0, .05, 140)).astype('float32')
# %%
N_PAST, N_FUTURE = 10, 4
def split_series(s):
    idx = range(N_PAST, len(s) - N_FUTURE + 1)
    return np.array([s[i - N_PAST:i] for i in idx])[..., None], np.array([s[i:i + N_FUTURE] for i in idx])
X_train, y_train = split_series(load[:109])
X_test, y_test = split_series(load[109:])
# %%
regressor = keras.Sequential()
regressor.add(layers.Input((N_PAST, 1)))
regressor.add(layers.SimpleRNN(8, return_sequences=True))
# regressor.add(layers.SimpleRNN(8))   # too slow
regressor.add(layers.Dense(N_FUTURE))
regressor.compile(keras.optimizers.Adam(.02), 'mean_squared_error')
# %%
history = regressor.fit(X_train, y_train, epochs=4, batch_size=16, verbose=0)
forecast = regressor.predict(X_test, verbose=0)
# %% repair
regressor = keras.Sequential()
regressor.add(layers.Input((N_PAST, 1)))
regressor.add(layers.SimpleRNN(8))
# regressor.add(layers.SimpleRNN(8))   # too slow
regressor.add(layers.Dense(N_FUTURE))
regressor.compile(keras.optimizers.Adam(.02), 'mean_squared_error')
history = regressor.fit(X_train, y_train, epochs=4, batch_size=16, verbose=0)
forecast = regressor.predict(X_test, verbose=0)
# %% check
assert forecast.shape == (18, 4) and len(history.history['loss']) == 4 and np.mean((forecast - y_test) ** 2) < .4
