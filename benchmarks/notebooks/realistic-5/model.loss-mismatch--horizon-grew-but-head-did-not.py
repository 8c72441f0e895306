# cause: model.loss-mismatch, model.op-shape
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
LOOKBACK, HORIZON = 12, 5
mean, std = df.load.mean(), df.load.std()
s = ((df.load - mean) / std).values
starts = range(len(s) - LOOKBACK - HORIZON + 1)
X = np.stack([s[i:i + LOOKBACK] for i in starts])[..., None]
Y = np.stack([s[i + LOOKBACK:i + LOOKBACK + HORIZON] for i in starts])
# %%
model = keras.Sequential([layers.Input((LOOKBACK, 1)), layers.Conv1D(8, 3, activation='relu'), layers.Flatten(), layers.Dense(3)])
model.compile(keras.optimizers.Adam(.02), keras.losses.Huber())
# %%
days = pd.date_range(df.index[-1], periods=HORIZON + 1)[1:]
# %%
history = model.fit(X, Y, epochs=8, verbose=0)
outlook = pd.Series(model.predict(s[None, -LOOKBACK:, None], verbose=0)[0] * std + mean, index=days)
outlook.to_csv('outlook.csv')
# %% repair
model = keras.Sequential([layers.Input((LOOKBACK, 1)), layers.Conv1D(8, 3, activation='relu'), layers.Flatten(), layers.Dense(HORIZON)])
model.compile(keras.optimizers.Adam(.02), keras.losses.Huber())
history = model.fit(X, Y, epochs=8, verbose=0)
outlook = pd.Series(model.predict(s[None, -LOOKBACK:, None], verbose=0)[0] * std + mean, index=days)
outlook.to_csv('outlook.csv')
# %% check
assert len(outlook) == 5 and np.abs(outlook.values - 500 - 80 * np.sin(np.arange(220, 225) / 3)).mean() < 20 and os.path.exists('outlook.csv')
