# cause: data.length-mismatch
# mentions: 240, 228
# %%
# stands in for the attached data set
import os
import numpy as np
import pandas as pd
_g = np.random.default_rng(9)
_ts = pd.date_range('2023-03-01', periods=300, freq='h')
_temp = 11 + 6 * np.sin((_ts.hour.values - 9) / 24 * 2 * np.pi) + _g.normal(0, .7, 300)
pd.DataFrame({'timestamp': _ts, 'temp': _temp, 'humidity': _g.uniform(35, 90, 300), 'load_mw': 420 + 11 * _temp + _g.normal(0, 6, 300)}).to_csv('grid_load.csv', index=False)
# %%
import tensorflow as tf
from tensorflow.keras.layers import Dense, Input
from sklearn.preprocessing import StandardScaler
from sklearn.metrics import r2_score
tf.keras.utils.set_random_seed(6)
LAGS = [1, 2, 12]
# %%
grid = pd.read_csv('grid_load.csv', index_col='timestamp', parse_dates=True)
past, future = grid.iloc[:240], grid.iloc[240:]
print(past.index.min(), past.index.max(), future.index.max())
# %%
def make_features(frame):
    feats = frame[['temp', 'humidity']].copy()
    for lag in LAGS:
        feats[f'load_lag{lag}'] = frame.load_mw.shift(lag)
    return feats.dropna()

X_past = make_features(past)
X_future = make_features(grid).loc[future.index]
X_past.head()
# %%
mu, sd = past.load_mw.mean(), past.load_mw.std()
y_past = ((past.load_mw - mu) / sd).values
# %%
scaler = StandardScaler()
X_past_s = scaler.fit_transform(X_past)
X_future_s = scaler.transform(X_future)
# %%
mlp = tf.keras.Sequential([Input((X_past.shape[1],)), Dense(12, activation='tanh'), Dense(1)])
mlp.compile(tf.keras.optimizers.Adam(0.02), 'mse')
# %%
history = mlp.fit(X_past_s, y_past, epochs=6, batch_size=24, verbose=0)
pred_mw = mlp.predict(X_future_s, verbose=0).ravel() * sd + mu
print('R2', r2_score(future.load_mw, pred_mw))
# %% repair
mu, sd = past.load_mw.mean(), past.load_mw.std()
y_past = ((past.load_mw.loc[X_past.index] - mu) / sd).values
history = mlp.fit(X_past_s, y_past, epochs=6, batch_size=24, verbose=0)
pred_mw = mlp.predict(X_future_s, verbose=0).ravel() * sd + mu
print('R2', r2_score(future.load_mw, pred_mw))
# %% check
assert len(history.history['loss']) == 6 and pred_mw.shape == (60,) and r2_score(future.load_mw, pred_mw) > .8
assert history.params['steps'] >= 9
