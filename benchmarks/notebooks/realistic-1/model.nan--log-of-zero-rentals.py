# cause: model.nan
# %%
import os, gc, random, warnings
import numpy as np # linear algebra
import pandas as pd # data processing, CSV file I/O (e.g. pd.read_csv)
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers
warnings.simplefilter('ignore')
print(tf.__version__)
# %%
SEED = 2024
keras.utils.set_random_seed(SEED)
# %%
# stands in for the competition's input folder
_r = np.random.default_rng(13)
_d = pd.DataFrame({'temp': _r.normal(size=300), 'humidity': _r.normal(size=300), 'windspeed': _r.normal(size=300)})
_d['count'] = np.round(np.expm1(np.clip(2 + _d.temp - .5 * _d.humidity, 0, None))).astype(int)
_d[:240].to_csv('train.csv', index=False); _d[240:].drop(columns='count').to_csv('test.csv', index=False)
_truth = _d['count'].values[240:]
# %%
train, test = pd.read_csv('train.csv'), pd.read_csv('test.csv')
cols = ['temp', 'humidity', 'windspeed']
print(train.isnull().sum().sum(), 'missing values')
train['count'].describe()
# %%
# the metric is RMSLE, so learn the log and undo it with expm1
from sklearn.model_selection import train_test_split
target = np.log(train['count'])
X_train, X_valid, y_train, y_valid = train_test_split(train[cols].values, target.values, test_size=0.2, random_state=SEED)
# %%
def make_regressor():
    m = keras.Sequential([keras.Input((len(cols),)), layers.Dense(8), layers.Dense(1)])
    m.compile(keras.optimizers.SGD(0.04), 'mse')
    return m
# %%
from sklearn.metrics import mean_squared_error
model = make_regressor()
history = model.fit(X_train, y_train, epochs=6, batch_size=16, verbose=0)
rmsle = mean_squared_error(y_valid, model.predict(X_valid, verbose=0)) ** 0.5
pd.DataFrame({'count': np.expm1(model.predict(test[cols].values, verbose=0).ravel()).clip(0)}).to_csv('submission.csv', index_label='id')
# %% repair
# the metric is RMSLE, so learn the log and undo it with expm1
from sklearn.model_selection import train_test_split
target = np.log1p(train['count'])
X_train, X_valid, y_train, y_valid = train_test_split(train[cols].values, target.values, test_size=0.2, random_state=SEED)
from sklearn.metrics import mean_squared_error
model = make_regressor()
history = model.fit(X_train, y_train, epochs=6, batch_size=16, verbose=0)
rmsle = mean_squared_error(y_valid, model.predict(X_valid, verbose=0)) ** 0.5
pd.DataFrame({'count': np.expm1(model.predict(test[cols].values, verbose=0).ravel()).clip(0)}).to_csv('submission.csv', index_label='id')
# %% check
assert np.isfinite(history.history['loss']).all() and len(history.history['loss']) == 6 and rmsle < .25
assert len(X_train) + len(X_valid) == 240
assert np.sqrt(np.mean((np.log1p(pd.read_csv('submission.csv')['count'].values) - np.log1p(_truth)) ** 2)) < .17
