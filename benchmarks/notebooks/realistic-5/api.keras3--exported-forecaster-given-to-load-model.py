# cause: api.keras3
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
mu, sd = df.load[:180].mean(), df.load[:180].std()
s = ((df.load - mu) / sd).values
X = np.stack([s[i:i + 10] for i in range(len(s) - 10)]); y = s[10:]
# %%
model = keras.Sequential([layers.Input((10,)), layers.Dense(12, activation='tanh'), layers.Dense(1)])
model.compile(keras.optimizers.Adam(.02), loss='mse', metrics=['mae'])
model.fit(X[:170], y[:170], epochs=5, verbose=0)
model.export('forecaster', verbose=False)
_want = model.predict(X[170:], verbose=0)[:, 0]
# %%
del model
keras.backend.clear_session()
# %%
best = keras.models.load_model('forecaster')
forecast = pd.Series(best.predict(X[170:], verbose=0)[:, 0] * sd + mu, index=df.index[180:])
forecast.to_csv('forecast.csv')
# %% repair
best = keras.Sequential([layers.Input((10,)), layers.TFSMLayer('forecaster', call_endpoint='serve')])
forecast = pd.Series(best.predict(X[170:], verbose=0)[:, 0] * sd + mu, index=df.index[180:])
forecast.to_csv('forecast.csv')
# %% check
assert np.allclose(forecast, _want * sd + mu, atol=.01) and os.path.exists('forecast.csv')
