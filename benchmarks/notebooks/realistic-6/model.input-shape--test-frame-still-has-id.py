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
model = keras.Sequential([layers.Input((len(FEATURES),)), layers.Dense(16, activation='relu'), layers.Dense(1)])
model.compile(keras.optimizers.Adam(.03), 'mse')
# %%
history = model.fit(train[FEATURES], train.target, epochs=3, validation_split=.2, verbose=0)
preds = model.predict(test).ravel()
pd.DataFrame({'id': test['id'], 'target': preds}).to_csv('submission.csv', index=False)
# %% repair
history = model.fit(train[FEATURES], train.target, epochs=3, validation_split=.2, verbose=0)
preds = model.predict(test[FEATURES]).ravel()
pd.DataFrame({'id': test['id'], 'target': preds}).to_csv('submission.csv', index=False)
# %% check
assert np.allclose(pd.read_csv('submission.csv').target, model(X_test).numpy().ravel(), atol=1e-4) and len(history.history['loss']) == 3
