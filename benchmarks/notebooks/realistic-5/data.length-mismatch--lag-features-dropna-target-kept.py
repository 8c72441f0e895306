# cause: data.length-mismatch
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
z = (df.load - df.load.mean()) / df.load.std()
lags = pd.concat({f'lag_{k}': z.shift(k) for k in (1, 2, 3, 7)}, axis=1).dropna()
lags.head()
# %%
CUT = '2021-06-30'
X_train, X_test = lags.loc[:CUT], lags.loc['2021-07-01':]
y_train, y_test = z.loc[:CUT], z.loc['2021-07-01':]
# %%
model = keras.Sequential([layers.Input((4,)), layers.Dense(12, activation='relu'), layers.Dense(1)])
model.compile(keras.optimizers.Adam(.02), 'mse')
# %%
history = model.fit(X_train, y_train, epochs=10, batch_size=16, verbose=0)
pred = model.predict(X_test, verbose=0)[:, 0]
print('MAE in MW', np.abs(pred - y_test).mean() * df.load.std())
# %% repair
y_train = y_train.loc[X_train.index]
history = model.fit(X_train, y_train, epochs=10, batch_size=16, verbose=0)
pred = model.predict(X_test, verbose=0)[:, 0]
print('MAE in MW', np.abs(pred - y_test).mean() * df.load.std())
# %% check
assert len(pred) == 39 and np.abs(pred - z.values[-39:]).mean() < .25 and len(history.history['loss']) == 10
