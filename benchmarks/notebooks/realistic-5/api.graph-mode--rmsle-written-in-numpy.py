# cause: api.graph-mode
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
# stands in for the competition's input folder
os.makedirs('input', exist_ok=True)
_r = np.random.default_rng(1)
_z = _r.normal(size=(300, 4))
_d = pd.DataFrame(_z, columns=['temp', 'humidity', 'wind', 'hour'])
_d.insert(0, 'id', range(300))
_d['rentals'] = np.exp(1 + .5 * _z[:, 0])
_d[:240].to_csv('input/train.csv', index=False)
_d[240:].iloc[:, :-1].to_csv('input/test.csv', index=False)
_truth = _d.iloc[240:, -1].values
# %%
train = pd.read_csv('input/train.csv')
test = pd.read_csv('input/test.csv')
print(train.shape, test.shape)
train.head()
# %%
def rmsle(y_true, y_pred):
    return np.sqrt(np.mean(np.square(np.log1p(y_pred) - np.log1p(y_true))))
X, y = train.iloc[:, 1:5].values, train[['rentals']].values
baseline = rmsle(y, np.full_like(y, y.mean()))
print('baseline', baseline)
# %%
model = keras.Sequential([layers.Input((4,)), layers.Dense(12, activation='relu'), layers.Dense(1, activation='softplus')])
# %%
model.compile(keras.optimizers.Adam(.03), loss=rmsle)
history = model.fit(X, y, epochs=8, verbose=0)
score = rmsle(y, model.predict(X, verbose=0))
print(f'RMSLE {score:.3f} against {baseline:.3f}')
test.assign(rentals=model.predict(test.iloc[:, 1:5].values, verbose=0)[:, 0])[['id', 'rentals']].to_csv('submission.csv', index=False)
# %% repair
def rmsle_loss(y_true, y_pred):
    return tf.sqrt(tf.reduce_mean(tf.square(tf.math.log1p(y_pred) - tf.math.log1p(y_true))))
model.compile(keras.optimizers.Adam(.03), loss=rmsle_loss)
history = model.fit(X, y, epochs=8, verbose=0)
score = rmsle(y, model.predict(X, verbose=0))
print(f'RMSLE {score:.3f} against {baseline:.3f}')
test.assign(rentals=model.predict(test.iloc[:, 1:5].values, verbose=0)[:, 0])[['id', 'rentals']].to_csv('submission.csv', index=False)
# %% check
_v = np.sqrt(np.mean((np.log1p(model.predict(X, verbose=0)) - np.log1p(y)) ** 2))
assert abs(float(score) - _v) < 1e-4 and _v < baseline / 2 and len(pd.read_csv('submission.csv')) == 60
assert abs(model.evaluate(X, y, batch_size=240, verbose=0) - _v) < 1e-3
