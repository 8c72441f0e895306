# cause: api.graph-mode
# mentions: rmsle
# %%
# stands in for the attached data set
import os
import numpy as np
import pandas as pd
_g = np.random.default_rng(9)
_b = pd.DataFrame({'month': _g.integers(1, 13, 280), 'weekday': _g.integers(0, 7, 280), 'station': _g.integers(1, 9, 280), 'temp': _g.normal(15, 7, 280).round(1), 'wind': _g.gamma(2, 4, 280).round(1)})
_b['rentals'] = _g.poisson(np.exp(1.8 + .05 * _b.temp - .02 * _b.wind))
_b.to_csv('bike_rentals.csv', index=False)
# %%
import tensorflow as tf
from tensorflow.keras import layers, models
from sklearn.model_selection import train_test_split
from sklearn.linear_model import PoissonRegressor
tf.keras.utils.set_random_seed(2)
# %%
bikes = pd.read_csv('bike_rentals.csv')
bikes.pivot_table(index='weekday', values='rentals', aggfunc=['mean', 'max'])
# %%
def add_features(d):
    out = pd.DataFrame({'temp': d.temp / 30, 'wind': d.wind / 30, 'weekend': (d.weekday >= 5) * 1.})
    out['month_sin'] = np.sin(2 * np.pi * d.month / 12)
    out['month_cos'] = np.cos(2 * np.pi * d.month / 12)
    return out.to_numpy('float32')

X_tr, X_va, y_tr, y_va = train_test_split(add_features(bikes), bikes[['rentals']].to_numpy('float32'), test_size=56, random_state=0)
# %%
# the competition metric
def rmsle(y_true, y_pred):
    diff = np.log1p(y_pred) - np.log1p(y_true)
    return np.sqrt(np.mean(diff ** 2))
# %%
glm = PoissonRegressor(alpha=0.01).fit(X_tr, y_tr.ravel())
baseline = rmsle(y_va.ravel(), glm.predict(X_va))
print('GLM baseline', baseline)
# %%
nn = models.Sequential([layers.Input((5,)), layers.Dense(12, activation='relu'), layers.Dense(1, activation='exponential')])
nn.compile(optimizer=tf.keras.optimizers.Adam(0.02), loss='poisson', metrics=[rmsle])
# %%
history = nn.fit(X_tr, y_tr, validation_data=(X_va, y_va), epochs=3, batch_size=56, verbose=0)
print('network', history.history['val_rmsle'][-1])
# %% repair
# the competition metric
def rmsle(y_true, y_pred):
    diff = tf.math.log1p(y_pred) - tf.math.log1p(y_true)
    return tf.sqrt(tf.reduce_mean(diff ** 2))
nn = models.Sequential([layers.Input((5,)), layers.Dense(12, activation='relu'), layers.Dense(1, activation='exponential')])
nn.compile(optimizer=tf.keras.optimizers.Adam(0.02), loss='poisson', metrics=[rmsle])
history = nn.fit(X_tr, y_tr, validation_data=(X_va, y_va), epochs=3, batch_size=56, verbose=0)
print('network', history.history['val_rmsle'][-1])
# %% check
_want = np.sqrt(np.mean((np.log1p(nn.predict(X_va, verbose=0)) - np.log1p(y_va)) ** 2))
assert len(history.history['val_rmsle']) == 3 and abs(history.history['val_rmsle'][-1] - _want) < 1e-3
