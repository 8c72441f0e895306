# cause: api.custom-object
# mentions: pinball
# %%
import os, glob, json, time, random
os.environ['TF_CPP_MIN_LOG_LEVEL'] = '2'
from pathlib import Path
import numpy as np, pandas as pd
import tensorflow as tf
import keras
import tensorflow.keras.layers as L
AUTO = tf.data.AUTOTUNE
print('Num GPUs Available:', len(tf.config.list_physical_devices('GPU')))
# %%
def set_seed(seed):
    random.seed(seed)
    np.random.seed(seed)
    keras.utils.set_random_seed(seed)
set_seed(11)
# %%
from sklearn.datasets import load_diabetes
X, y = load_diabetes(return_X_y=True)
X, y = (X * 20).astype('float32'), (y / 100).astype('float32')
X_fit, y_fit, X_sub = X[:256], y[:256], X[400:]
QUANTILES = [0.1, 0.9]
# %%
def make_loss(q):
    def pinball(y_true, y_pred):
        e = tf.reshape(y_true, (-1, 1)) - y_pred
        return tf.reduce_mean(tf.maximum(q * e, (q - 1) * e))
    return pinball

def make_model(q):
    m = keras.Sequential([L.Input((10,)), L.Dense(8, activation='elu'), L.Dense(1)])
    m.compile(keras.optimizers.Adam(0.05), loss=make_loss(q))
    return m
# %%
_want = {}
for q in QUANTILES:
    m = make_model(q)
    m.fit(X_fit, y_fit, epochs=3, verbose=0)
    m.save(f'q{int(q * 100)}.keras')
    _want[q] = m(X_sub).numpy().ravel() * 100
del m
keras.backend.clear_session()
# %%
# inference
submission = pd.DataFrame({'patient': np.arange(len(X_sub))})
for q in QUANTILES:
    net = keras.models.load_model(f'q{int(q * 100)}.keras')
    submission[f'p{int(q * 100)}'] = net.predict(X_sub, verbose=0).ravel() * 100
submission['Confidence'] = submission.p90 - submission.p10
submission.to_csv('submission.csv', index=False)
# %% repair
# inference
submission = pd.DataFrame({'patient': np.arange(len(X_sub))})
for q in QUANTILES:
    net = keras.models.load_model(f'q{int(q * 100)}.keras', custom_objects={'pinball': make_loss(q)})
    submission[f'p{int(q * 100)}'] = net.predict(X_sub, verbose=0).ravel() * 100
submission['Confidence'] = submission.p90 - submission.p10
submission.to_csv('submission.csv', index=False)
# %% check
_s = pd.read_csv('submission.csv')
assert np.allclose(_s.p10, _want[.1], atol=1e-2) and np.allclose(_s.p90, _want[.9], atol=1e-2) and 'Confidence' in _s
