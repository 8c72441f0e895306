# cause: model.nan
# mentions: sensor_5
# %%
import os, gc, re, json, math, glob, random, warnings
import numpy as np # linear algebra
import pandas as pd # data processing, CSV file I/O
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers
warnings.simplefilter('ignore')
print('TensorFlow', tf.__version__)
# %%
SEED = 2024
def set_seed(seed):
    os.environ['PYTHONHASHSEED'] = str(seed)
    keras.utils.set_random_seed(seed)
set_seed(SEED)
# %%
# stands in for the engine data set
_g = np.random.default_rng(0); _f = pd.DataFrame(_g.normal(500, 20, (200, 6)), columns=[f'sensor_{i}' for i in range(1, 7)])
_f['sensor_5'] = 14.5; _f['RUL'] = (100 + _f.sensor_2 - _f.sensor_3).clip(0) / 100
_f[:160].to_csv('engines_train.csv', index=False); _f[160:].to_csv('engines_valid.csv', index=False)
# %%
train, valid = pd.read_csv('engines_train.csv'), pd.read_csv('engines_valid.csv')
print('missing:', train.isna().sum().sum(), valid.isna().sum().sum())
SENSORS = [c for c in train if c.startswith('sensor')]
# %%
mean, std = train[SENSORS].mean(), train[SENSORS].std()
def norm(frame):
    return ((frame[SENSORS] - mean) / std).values
x_train, x_valid = norm(train), norm(valid)
# %%
model = keras.Sequential([layers.Input((x_train.shape[1],)), layers.Dense(8, activation='tanh'), layers.Dense(1)])
model.compile(keras.optimizers.Adam(0.03), 'mse')
# %%
from sklearn.metrics import r2_score
history = model.fit(x_train, train.RUL.values, epochs=8, batch_size=16, verbose=0)
r2 = r2_score(valid.RUL, model.predict(x_valid, verbose=0))
print('R2', r2)
# %% repair
std = std.replace(0, 1)
x_train, x_valid = norm(train), norm(valid)
model = keras.Sequential([layers.Input((x_train.shape[1],)), layers.Dense(8, activation='tanh'), layers.Dense(1)])
model.compile(keras.optimizers.Adam(0.03), 'mse')
from sklearn.metrics import r2_score
history = model.fit(x_train, train.RUL.values, epochs=8, batch_size=16, verbose=0)
r2 = r2_score(valid.RUL, model.predict(x_valid, verbose=0))
print('R2', r2)
# %% check
assert len(history.history['loss']) == 8 and np.isfinite(history.history['loss']).all() and r2 > .5
assert len(x_train) == 160 and len(x_valid) == 40 and x_train.shape[1] >= 5
