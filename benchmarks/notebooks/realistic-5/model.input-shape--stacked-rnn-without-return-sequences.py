# cause: model.input-shape
# %%
import os, glob, json
import numpy as np
import pandas as pd
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers
keras.utils.set_random_seed(42)
print(tf.__version__)
# %%
# stands in for the meter readings
_r = np.random.default_rng(5); _t = np.arange(220)
pd.DataFrame({'date': pd.date_range('2021-01-01', periods=220), 'load': 500 + 80 * np.sin(_t / 3) + _r.normal(0, 3, 220), 'temp': 15 + 6 * np.cos(_t / 3), 'wind': _r.uniform(0, 9, 220)}).to_csv('energy.csv', index=False)
# %%
df = pd.read_csv('energy.csv', parse_dates=['date'], index_col='date')
df.describe()
# %%
from sklearn.preprocessing import MinMaxScaler
scaler = MinMaxScaler((-1, 1))
series = scaler.fit_transform(df[['load']])
LOOKBACK = 6
X = np.stack([series[i:i + LOOKBACK] for i in range(len(series) - LOOKBACK)]); y = series[LOOKBACK:]
# %%
def build_model(sizes=(6, 4)):
    model = keras.Sequential([layers.Input((LOOKBACK, 1))])
    for n in sizes:
        model.add(layers.SimpleRNN(n))
    model.add(layers.Dense(1))
    model.compile(keras.optimizers.Adam(.02), 'mse')
    return model
# %%
model = build_model()
history = model.fit(X[:180], y[:180], epochs=6, batch_size=16, verbose=0)
pred = scaler.inverse_transform(model.predict(X[180:], verbose=0))
rmse = np.sqrt(np.mean((pred - scaler.inverse_transform(y[180:])) ** 2))
# %% repair
def build_model(sizes=(6, 4)):
    model = keras.Sequential([layers.Input((LOOKBACK, 1))])
    for i, n in enumerate(sizes):
        model.add(layers.SimpleRNN(n, return_sequences=i < len(sizes) - 1))
    model.add(layers.Dense(1))
    model.compile(keras.optimizers.Adam(.02), 'mse')
    return model
model = build_model()
history = model.fit(X[:180], y[:180], epochs=6, batch_size=16, verbose=0)
pred = scaler.inverse_transform(model.predict(X[180:], verbose=0))
rmse = np.sqrt(np.mean((pred - scaler.inverse_transform(y[180:])) ** 2))
# %% check
_l = [l for l in model.layers if isinstance(l, layers.SimpleRNN)]
assert [l.units for l in _l] == [6, 4] and _l[0].return_sequences and pred.shape == (34, 1) and rmse < 30
