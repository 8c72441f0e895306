# cause: api.custom-object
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
_d = pd.DataFrame(_z, columns=['distance', 'weight', 'stops', 'hour'])
_d.insert(0, 'id', range(300))
_d['minutes'] = _z[:, 0] + _r.normal(0, .5, 300)
_d[:240].to_csv('input/train.csv', index=False)
_d[240:].iloc[:, :-1].to_csv('input/test.csv', index=False)
_truth = _d.iloc[240:, -1].values
# %%
train = pd.read_csv('input/train.csv')
test = pd.read_csv('input/test.csv')
print(train.shape, test.shape)
train.head()
# %%
def pinball(q):
    def quantile_loss(y, p):
        e = y - p
        return tf.reduce_mean(tf.maximum(q * e, (q - 1) * e))
    return quantile_loss
QUANTILES = [.1, .9]
X, y = train.iloc[:, 1:5].values, train[['minutes']].values
# %%
_want = {}
for q in QUANTILES:
    m = keras.Sequential([layers.Input((4,)), layers.Dense(1)])
    m.compile(keras.optimizers.Adam(.05), pinball(q))
    m.fit(X, y, epochs=5, verbose=0)
    m.save(f'q{int(q * 100)}.keras')
    _want[q] = np.asarray(m(test.iloc[:, 1:5].values))[:, 0], m.evaluate(X, y, verbose=0)
# %%
sub, scores = test[['id']].copy(), {}
for q in QUANTILES:
    m = keras.models.load_model(f'q{int(q * 100)}.keras')
    scores[q] = m.evaluate(X, y, verbose=0)
    sub[f'p{int(q * 100)}'] = m.predict(test.iloc[:, 1:5].values, verbose=0)[:, 0]
sub.to_csv('submission.csv', index=False)
# %% repair
sub, scores = test[['id']].copy(), {}
for q in QUANTILES:
    m = keras.models.load_model(f'q{int(q * 100)}.keras', custom_objects={'quantile_loss': pinball(q)})
    scores[q] = m.evaluate(X, y, verbose=0)
    sub[f'p{int(q * 100)}'] = m.predict(test.iloc[:, 1:5].values, verbose=0)[:, 0]
sub.to_csv('submission.csv', index=False)
# %% check
_s = pd.read_csv('submission.csv')
for _q in (.1, .9):
    assert np.allclose(_s[f'p{int(_q * 100)}'], _want[_q][0], atol=1e-4) and abs(scores[_q] - _want[_q][1]) < 1e-4
