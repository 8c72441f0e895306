# cause: api.keras3
# %%
import os, glob, json, warnings
import numpy as np, pandas as pd
import tensorflow as tf
import keras
from keras import layers
warnings.filterwarnings('ignore')
print(tf.__version__)
# %%
keras.utils.set_random_seed(2024)
rng = np.random.default_rng(0)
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
clf = keras.Sequential([layers.Dense(12, activation='relu', input_dim=5), layers.Dense(1, activation='sigmoid')])
clf.compile(keras.optimizers.Adam(.03), 'binary_crossentropy')
clf.fit(X, y, epochs=4, verbose=0)
_p = clf(X_test).numpy().ravel()
# %%
churn = clf.predict_classes(X_test).ravel()
risk = clf.predict_proba(X_test).ravel()
pd.DataFrame({'id': test.id, 'churn': churn, 'risk': risk}).to_csv('scored.csv', index=False)
# %% repair
churn = (clf.predict(X_test) > .5).astype(int).ravel()
risk = clf.predict(X_test).ravel()
pd.DataFrame({'id': test.id, 'churn': churn, 'risk': risk}).to_csv('scored.csv', index=False)
# %% check
_s = pd.read_csv('scored.csv')
assert (_s.churn == (_p > .5)).all() and np.allclose(_s.risk, _p, atol=1e-5)
