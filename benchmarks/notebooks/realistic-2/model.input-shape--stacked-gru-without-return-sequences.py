# cause: model.input-shape
# mentions: return_sequences
# %%
import os
import math
import random
import numpy as np
import pandas as pd
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers, models, callbacks
from tensorflow.keras.models import Sequential, Model, load_model
from tensorflow.keras.layers import Input, Dense, Dropout, Flatten, Conv2D, MaxPooling2D, LSTM, Embedding
from sklearn.model_selection import train_test_split
# %%
tf.keras.utils.set_random_seed(7)
print("Num GPUs Available:", len(tf.config.list_physical_devices('GPU')))
# %%
# stands in for the uploaded CSV
_g = np.random.default_rng(6); _h = np.arange(200)
pd.DataFrame({'time': pd.date_range('2022-03-01', periods=200, freq='h'), 'load': 50 + 12 * np.sin(_h * np.pi / 12) + _g.normal(0, 1, 200),
              'temp': 9 + 5 * np.cos(_h * np.pi / 12) + _g.normal(0, .5, 200), 'wind': _g.gamma(2, 2, 200)}).to_csv('power.csv', index=False)
# %%
df = pd.read_csv('power.csv', parse_dates=['time'], index_col='time')
df.tail()
# %%
from sklearn.preprocessing import MinMaxScaler
scaled = MinMaxScaler().fit_transform(df).astype('float32')
def create_dataset(data, time_step=6):
    xs, ys = [], []
    for i in range(len(data) - time_step):
        xs.append(data[i:i + time_step]); ys.append(data[i + time_step, 0])
    return np.array(xs), np.array(ys)
X_train, y_train = create_dataset(scaled[:150])
X_test, y_test = create_dataset(scaled[150:])
# %%
UNITS = [6, 4]
def build_regressor():
    regressor = Sequential()
    regressor.add(Input(shape=X_train.shape[1:]))
    for units in UNITS:
        regressor.add(layers.GRU(units))
        regressor.add(Dropout(0.1))
    regressor.add(Dense(1))
    regressor.compile(optimizer='adam', loss='mean_squared_error')
    return regressor
# %%
regressor = build_regressor()
history = regressor.fit(X_train, y_train, epochs=1, batch_size=48, verbose=0)
predicted = regressor(X_test).numpy()
# %% repair
UNITS = [6, 4]
def build_regressor():
    regressor = Sequential()
    regressor.add(Input(shape=X_train.shape[1:]))
    for i, units in enumerate(UNITS):
        regressor.add(layers.GRU(units, return_sequences=i < len(UNITS) - 1))
        regressor.add(Dropout(0.1))
    regressor.add(Dense(1))
    regressor.compile(optimizer='adam', loss='mean_squared_error')
    return regressor
regressor = build_regressor()
history = regressor.fit(X_train, y_train, epochs=1, batch_size=48, verbose=0)
predicted = regressor(X_test).numpy()
# %% check
assert predicted.shape == (44, 1) and len(history.history['loss']) == 1
assert [(l.units, l.return_sequences) for l in regressor.layers if isinstance(l, layers.GRU)] == [(6, True), (4, False)]
