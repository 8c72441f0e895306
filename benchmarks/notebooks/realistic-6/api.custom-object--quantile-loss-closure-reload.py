# cause: api.custom-object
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
def pinball(q):
    def quantile_loss(y_true, y_pred):
        e = y_true - y_pred
        return tf.reduce_mean(tf.maximum(q * e, (q - 1) * e))
    return quantile_loss
QUANTILES = [.1, .9]
# %%
_want = {}
for q in QUANTILES:
    m = keras.Sequential([layers.Input((5,)), layers.Dense(1)])
    m.compile('adam', pinball(q))
    m.fit(X, y[:, None], epochs=2, verbose=0)
    m.save(f'q{q}.keras')
    _want[q] = m(X_test).numpy().ravel()
# %%
bands = test[['id']].copy()
for q in QUANTILES:
    bands[f'q{q}'] = keras.models.load_model(f'q{q}.keras').predict(X_test).ravel()
bands.to_csv('bands.csv', index=False)
# %% repair
bands = test[['id']].copy()
for q in QUANTILES:
    bands[f'q{q}'] = keras.models.load_model(f'q{q}.keras', compile=False).predict(X_test).ravel()
bands.to_csv('bands.csv', index=False)
# %% check
assert all(np.allclose(pd.read_csv('bands.csv')[f'q{q}'], _want[q], atol=1e-5) for q in (.1, .9))
