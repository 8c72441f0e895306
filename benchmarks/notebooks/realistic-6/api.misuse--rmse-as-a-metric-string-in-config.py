# cause: api.misuse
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
params = dict(units=16, lr=.05, loss='huber', metrics=['rmse'], epochs=3)
# %%
def run_experiment(p):
    m = keras.Sequential([layers.Input((5,)), layers.Dense(p['units'], activation='relu'), layers.Dense(1)])
    m.compile(keras.optimizers.Adam(p['lr']), p['loss'], metrics=p['metrics'])
    m.fit(X[:128], y[:128], epochs=p['epochs'], verbose=0)
    return m, m.evaluate(X[128:], y[128:], verbose=0)[1]
# %%
model, val_rmse = run_experiment(params)
pd.DataFrame({'id': test['id'], 'target': model.predict(X_test)[:, 0]}).to_csv('submission.csv', index=False)
# %% repair
params = dict(units=16, lr=.05, loss='huber', metrics=[keras.metrics.RootMeanSquaredError()], epochs=3)
def run_experiment(p):
    m = keras.Sequential([layers.Input((5,)), layers.Dense(p['units'], activation='relu'), layers.Dense(1)])
    m.compile(keras.optimizers.Adam(p['lr']), p['loss'], metrics=p['metrics'])
    m.fit(X[:128], y[:128], epochs=p['epochs'], verbose=0)
    return m, m.evaluate(X[128:], y[128:], verbose=0)[1]
model, val_rmse = run_experiment(params)
pd.DataFrame({'id': test['id'], 'target': model.predict(X_test)[:, 0]}).to_csv('submission.csv', index=False)
# %% check
assert abs(val_rmse - np.sqrt(np.mean((model(X[128:]).numpy()[:, 0] - y[128:]) ** 2))) < 1e-3 and os.path.exists('submission.csv')
