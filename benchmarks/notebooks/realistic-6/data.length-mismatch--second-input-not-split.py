# cause: data.length-mismatch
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
_d['target'] = (_d.f0 + _d.f1 > 0).astype(int)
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
from sklearn.model_selection import train_test_split
wide, deep = X[:, :2], X[:, 2:]
deep_tr, deep_va, y_tr, y_va = train_test_split(deep, y, test_size=.25, random_state=3)
# %%
w_in, d_in = keras.Input((2,)), keras.Input((3,))
h = layers.concatenate([w_in, layers.Dense(4, activation='relu')(d_in)])
model = keras.Model([w_in, d_in], layers.Dense(1, activation='sigmoid')(h))
model.compile(keras.optimizers.Adam(.1), 'binary_crossentropy')
# %%
history = model.fit([wide, deep_tr], y_tr, epochs=10, verbose=0)
pred = model.predict([X_test[:, :2], X_test[:, 2:]]).ravel()
# %% repair
from sklearn.model_selection import train_test_split
wide, deep = X[:, :2], X[:, 2:]
wide_tr, wide_va, deep_tr, deep_va, y_tr, y_va = train_test_split(wide, deep, y, test_size=.25, random_state=3)
w_in, d_in = keras.Input((2,)), keras.Input((3,))
h = layers.concatenate([w_in, layers.Dense(4, activation='relu')(d_in)])
model = keras.Model([w_in, d_in], layers.Dense(1, activation='sigmoid')(h))
model.compile(keras.optimizers.Adam(.1), 'binary_crossentropy')
history = model.fit([wide_tr, deep_tr], y_tr, epochs=10, verbose=0)
pred = model.predict([X_test[:, :2], X_test[:, 2:]]).ravel()
# %% check
assert ((pred > .5) == (X_test[:, 0] + X_test[:, 1] > 0)).mean() > .84 and history.history['loss'][-1] < .35 and int(model.optimizer.iterations) == 40
