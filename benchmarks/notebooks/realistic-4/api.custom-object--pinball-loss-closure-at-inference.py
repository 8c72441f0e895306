# cause: api.custom-object, api.keras3
# %%
import numpy as np # linear algebra
import pandas as pd # data processing, CSV file I/O (e.g. pd.read_csv)
import os, glob, math, json, random
from sklearn.model_selection import train_test_split, KFold, StratifiedKFold
# %%
import tensorflow as tf
import keras
from keras import layers
def set_seed(seed=2021):
    os.environ['PYTHONHASHSEED'] = str(seed)
    keras.utils.set_random_seed(seed)
set_seed()
print('Num GPUs Available:', len(tf.config.list_physical_devices('GPU')))
# %%
# stands in for the competition's input folder
os.makedirs('data', exist_ok=True)
_r = np.random.default_rng(3)
_d = pd.DataFrame(_r.normal(size=(260, 4)).round(3), columns='distance traffic stops weight'.split())
_z = _d.iloc[:, 0] + _d.iloc[:, 1]
_d.insert(0, 'id', range(5000, 5260))
_d['eta'] = 2 * _z + 5
_d[:200].to_csv('data/train.csv', index=False)
_d[200:].drop(columns='eta').to_csv('data/test.csv', index=False)
_truth = _d[200:]['eta'].values
# %%
train = pd.read_csv('data/train.csv')
test = pd.read_csv('data/test.csv')
print(train.shape, test.shape)
train.head()
# %%
QUANTILES = [0.1, 0.9]
def make_loss(q):
    def pinball(y_true, y_pred):
        e = y_true - y_pred
        return tf.reduce_mean(tf.maximum(q * e, (q - 1) * e))
    return pinball
# %%
X, Xt = train.values[:, 1:5].astype('float32'), test.values[:, 1:].astype('float32')
_want = {}
for q in QUANTILES:
    m = keras.Sequential([layers.Input((4,)), layers.Dense(1)])
    m.compile(keras.optimizers.Adam(.1), make_loss(q))
    m.fit(X, train[['eta']].values, epochs=2, verbose=0)
    m.save(f'eta_q{int(q * 100)}.keras')
    _want[q] = np.array(m(Xt)).ravel(), float(make_loss(q)(train[['eta']].values.astype('float32'), m(X)))
# %%
out, losses = test[['id']].copy(), {}
for q in QUANTILES:
    m = keras.models.load_model(f'eta_q{int(q * 100)}.keras')
    losses[q] = m.evaluate(X, train[['eta']].values, batch_size=200, verbose=0)
    out[f'q{q}'] = m.predict(Xt, verbose=0).ravel()
# %% repair
out, losses = test[['id']].copy(), {}
for q in QUANTILES:
    m = keras.models.load_model(f'eta_q{int(q * 100)}.keras', custom_objects={'pinball': make_loss(q)})
    losses[q] = m.evaluate(X, train[['eta']].values, batch_size=200, verbose=0)
    out[f'q{q}'] = m.predict(Xt, verbose=0).ravel()
# %% check
for _q, (_p, _l) in _want.items():
    assert np.allclose(out[f'q{_q}'], _p, atol=1e-4) and abs(losses[_q] - _l) < 1e-3, 'each model has its own quantile'
