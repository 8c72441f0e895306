# cause: model.input-shape
# %%
import os, glob, json, random
import numpy as np
import pandas as pd
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers
# %%
SEED = 7
keras.utils.set_random_seed(SEED)
rng = np.random.default_rng(SEED)
# %%
_t = np.arange(140)
df = pd.DataFrame({'load': 50 + 10 * np.sin(_t / 4) + rng.normal(0, .3, 140), 'temp': 15 + 5 * np.cos(_t / 4), 'wind': rng.uniform(0, 9, 140)}, index=pd.date_range('2022-01-01', periods=140))
df.describe()
# %%
from sklearn.preprocessing import MinMaxScaler
scaler = MinMaxScaler()
series = scaler.fit_transform(df[['load']]).astype('float32')
LOOKBACK = 8
X = np.stack([series[i:i + LOOKBACK] for i in range(len(series) - LOOKBACK)]); y = series[LOOKBACK:]
# %%
model = keras.Sequential([layers.Input((LOOKBACK, 1)), layers.Flatten(), layers.Dense(8, activation='tanh'), layers.Dense(1)])
model.compile('adam', 'mse')
model.fit(X, y, epochs=2, verbose=0)
# %%
window, future = series[-LOOKBACK:], []
for day in range(4):
    nxt = model.predict(window, verbose=0)
    future.append(nxt[0, 0])
    window = np.vstack([window[1:], nxt])
forecast = scaler.inverse_transform(np.array(future).reshape(-1, 1)).ravel()
# %% repair
window, future = series[-LOOKBACK:], []
for day in range(4):
    nxt = model.predict(window[None], verbose=0)
    future.append(nxt[0, 0])
    window = np.vstack([window[1:], nxt])
forecast = scaler.inverse_transform(np.array(future).reshape(-1, 1)).ravel()
# %% check
_s = list(series.ravel())
for _ in range(4):
    _s.append(float(model(np.array(_s[-8:]).reshape(1, 8, 1))[0, 0]))
assert np.allclose(forecast, scaler.inverse_transform(np.array(_s[-4:])[:, None]).ravel(), atol=1e-2)
