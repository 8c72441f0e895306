# cause: model.input-shape
# %%
import os, gc, glob, json, math, random, warnings
warnings.filterwarnings('ignore')
import numpy as np
import pandas as pd
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers
from sklearn.model_selection import train_test_split, KFold, StratifiedKFold
print(tf.__version__)
# %%
SEED = 7
keras.utils.set_random_seed(SEED)
# %%
level = np.sin(np.arange(140) / 4).astype('float32')  # river level, scaled
def windows(s, look_back):
    return np.stack([s[i:i + look_back] for i in range(len(s) - look_back)])[..., None], s[look_back:]
LOOK_BACK = 5
trainX, trainY = windows(level[:110], LOOK_BACK)
testX, testY = windows(level[110:], LOOK_BACK)
# %%
def build(units=(6, 4)):
    m = keras.Sequential([layers.Input((LOOK_BACK, 1))])
    for i, u in enumerate(units):
        m.add(layers.SimpleRNN(u))
    m.add(layers.Dense(1))
    m.compile('adam', 'mse')
    return m
# %%
regressor = build()
history = regressor.fit(trainX, trainY, epochs=2, verbose=0)
forecast = regressor.predict(testX, verbose=0)
# %% repair
def build(units=(6, 4)):
    m = keras.Sequential([layers.Input((LOOK_BACK, 1))])
    for i, u in enumerate(units):
        m.add(layers.SimpleRNN(u, return_sequences=i < len(units) - 1))
    m.add(layers.Dense(1))
    m.compile('adam', 'mse')
    return m
regressor = build()
history = regressor.fit(trainX, trainY, epochs=2, verbose=0)
forecast = regressor.predict(testX, verbose=0)
# %% check
assert forecast.shape == (25, 1) and [(l.units, l.return_sequences) for l in regressor.layers if isinstance(l, layers.SimpleRNN)] == [(6, True), (4, False)]
