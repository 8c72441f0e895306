# cause: data.length-mismatch
# mentions: cardinality
# %%
import os, gc, glob, json, math, random, warnings
warnings.filterwarnings('ignore')
import numpy as np
import pandas as pd
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers
print(tf.__version__)
# %%
SEED = 42
keras.utils.set_random_seed(SEED)
# %%
# stands in for the input data
_r = np.random.default_rng(20)
river = pd.DataFrame({'rain': _r.random(150), 'level': np.sin(np.arange(150) / 6) + _r.normal(0, .05, 150)})
# %%
WINDOW = 6
def make_windows(frame):
    """the last WINDOW days, to predict the next day's level"""
    v = frame.values
    return np.array([v[i - WINDOW:i] for i in range(WINDOW, len(v))], dtype='float32')
train, valid = river[:110], river[110:]
# %%
X_train, y_train = make_windows(train), train.level.values
X_valid, y_valid = make_windows(valid), valid.level.values
# %%
model = keras.Sequential([layers.Input((WINDOW, 2)), layers.Flatten(), layers.Dense(8, activation='tanh'), layers.Dense(1)])
model.compile(keras.optimizers.Adam(.02), 'mse')
# %%
history = model.fit(X_train, y_train, validation_data=(X_valid, y_valid), epochs=3, verbose=0)
# %% repair
X_train, y_train = make_windows(train), train.level.values[WINDOW:]
X_valid, y_valid = make_windows(valid), valid.level.values[WINDOW:]
history = model.fit(X_train, y_train, validation_data=(X_valid, y_valid), epochs=3, verbose=0)
# %% check
assert len(history.history['val_loss']) == 3
assert abs(history.history['val_loss'][-1] - np.mean((model(make_windows(river[110:])).numpy().ravel() - river.level.values[116:]) ** 2)) < 1e-4, 'windows and targets are out of step'
assert len(y_train) != 104 or np.allclose(np.ravel(y_train), river.level.values[6:110], atol=1e-6)
