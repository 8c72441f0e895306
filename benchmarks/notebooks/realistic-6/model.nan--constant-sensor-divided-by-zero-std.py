# cause: model.nan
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
# stands in for the competition's files
_d = pd.DataFrame(rng.normal(size=(200, 5)), columns=['f0', 'f1', 'f2', 'f3', 'f4'])
_d.insert(0, 'id', range(200))
_d['target'] = 3 * _d.f0 - 2 * _d.f1 + 10
_d[:160].to_csv('train.csv', index=False)
_d[160:].drop(columns='target').to_csv('test.csv', index=False)
# %%
train, test = pd.read_csv('train.csv'), pd.read_csv('test.csv')
FEATURES = [c for c in test.columns if c != 'id']
train.head()
# %%
X, X_test = train[FEATURES].values.astype('float32'), test[FEATURES].values.astype('float32')
y = train['target'].values
# %%
for frame in (train, test):
    frame['year'] = 2023
cols = FEATURES + ['year']
mean, std = train[cols].mean(), train[cols].std()
Z, Z_test = ((train[cols] - mean) / std).values, ((test[cols] - mean) / std).values
# %%
model = keras.Sequential([layers.Input((len(cols),)), layers.Dense(1)])
model.compile(keras.optimizers.SGD(.1), 'mse')
# %%
history = model.fit(Z, y, epochs=5, verbose=0)
preds = tf.debugging.check_numerics(model.predict(Z_test), 'predictions').numpy().ravel()
pd.DataFrame({'id': test['id'], 'target': preds}).to_csv('submission.csv', index=False)
# %% repair
for frame in (train, test):
    frame['year'] = 2023
cols = FEATURES + ['year']
mean, std = train[cols].mean(), train[cols].std().replace(0, 1)
Z, Z_test = ((train[cols] - mean) / std).values, ((test[cols] - mean) / std).values
model = keras.Sequential([layers.Input((len(cols),)), layers.Dense(1)])
model.compile(keras.optimizers.SGD(.1), 'mse')
history = model.fit(Z, y, epochs=5, verbose=0)
preds = tf.debugging.check_numerics(model.predict(Z_test), 'predictions').numpy().ravel()
pd.DataFrame({'id': test['id'], 'target': preds}).to_csv('submission.csv', index=False)
# %% check
assert np.abs(pd.read_csv('submission.csv').target - _d.target.values[160:]).mean() < .5
