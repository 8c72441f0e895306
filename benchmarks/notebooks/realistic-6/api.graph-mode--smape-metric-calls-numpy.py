# cause: api.graph-mode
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
def smape(y_true, y_pred):
    y_true, y_pred = y_true.numpy().ravel(), y_pred.numpy().ravel()
    return 200 * np.mean(np.abs(y_true - y_pred) / (np.abs(y_true) + np.abs(y_pred)))
# %%
model = keras.Sequential([layers.Input((5,)), layers.Dense(8, activation='relu'), layers.Dense(1)])
model.compile(keras.optimizers.Adam(.1), 'mae', metrics=[smape])
# %%
history = model.fit(X[:128], y[:128], epochs=3, verbose=0)
val_mae, val_smape = model.evaluate(X[128:], y[128:])
# %% repair
def smape(y_true, y_pred):
    y_true, y_pred = tf.reshape(tf.cast(y_true, 'float32'), [-1]), tf.reshape(y_pred, [-1])
    return 200 * tf.reduce_mean(tf.abs(y_true - y_pred) / (tf.abs(y_true) + tf.abs(y_pred)))
model = keras.Sequential([layers.Input((5,)), layers.Dense(8, activation='relu'), layers.Dense(1)])
model.compile(keras.optimizers.Adam(.1), 'mae', metrics=[smape])
history = model.fit(X[:128], y[:128], epochs=3, verbose=0)
val_mae, val_smape = model.evaluate(X[128:], y[128:])
# %% check
_p = model(X[128:]).numpy().ravel()
assert len(history.history['loss']) == 3 and abs(val_smape - 200 * np.mean(abs(_p - y[128:]) / (abs(_p) + abs(y[128:])))) < .01
