# cause: model.label-out-of-range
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
_d['target'] = np.array([5, 6, 7])[_d[["f0", "f1", "f2"]].values.argmax(1)]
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
n_classes = train.target.nunique()
model = keras.Sequential([layers.Input((5,)), layers.Dense(16, activation='relu'), layers.Dense(n_classes, activation='softmax')])
model.compile(keras.optimizers.Adam(.03), 'sparse_categorical_crossentropy')
# %%
history = model.fit(X, y, epochs=8, verbose=0)
quality = model.predict(X_test).argmax(axis=1)
pd.DataFrame({'id': test['id'], 'quality': quality}).to_csv('submission.csv', index=False)
# %% repair
n_classes = int(train.target.max()) + 1
model = keras.Sequential([layers.Input((5,)), layers.Dense(16, activation='relu'), layers.Dense(n_classes, activation='softmax')])
model.compile(keras.optimizers.Adam(.03), 'sparse_categorical_crossentropy')
history = model.fit(X, y, epochs=8, verbose=0)
quality = model.predict(X_test).argmax(axis=1)
pd.DataFrame({'id': test['id'], 'quality': quality}).to_csv('submission.csv', index=False)
# %% check
assert (pd.read_csv('submission.csv').quality == _d.target.values[160:]).mean() > .7
