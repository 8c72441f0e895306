# cause: api.custom-object
# mentions: pinball
# %%
import os, gc, re, json, math, glob, random, warnings
import numpy as np # linear algebra
import pandas as pd # data processing, CSV file I/O
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers
warnings.simplefilter('ignore')
print('TensorFlow', tf.__version__)
# %%
SEED = 2024
def set_seed(seed):
    os.environ['PYTHONHASHSEED'] = str(seed)
    keras.utils.set_random_seed(seed)
set_seed(SEED)
# %%
# stands in for the uploaded CSV
_g = np.random.default_rng(6); _h = np.arange(200)
pd.DataFrame({'time': pd.date_range('2022-03-01', periods=200, freq='h'), 'load': 50 + 12 * np.sin(_h * np.pi / 12) + _g.normal(0, 1, 200),
              'temp': 9 + 5 * np.cos(_h * np.pi / 12) + _g.normal(0, .5, 200), 'wind': _g.gamma(2, 2, 200)}).to_csv('power.csv', index=False)
# %%
df = pd.read_csv('power.csv', parse_dates=['time'], index_col='time')
df.tail()
# %%
QUANTILES = [0.1, 0.5, 0.9]
def make_loss(quantiles):
    q = tf.constant([quantiles], tf.float32)
    def pinball(y_true, y_pred):
        e = y_true - y_pred
        return tf.reduce_mean(tf.maximum(q * e, (q - 1) * e))
    return pinball

def interval_width(y_true, y_pred):
    return tf.reduce_mean(y_pred[:, 2] - y_pred[:, 0])
# %%
z = ((df - df.mean()) / df.std()).astype('float32')
X, y = z[['temp', 'wind']].values, z[['load']].values
X_tr, y_tr, X_va, y_va = X[:160], y[:160], X[160:], y[160:]
# %%
model = keras.Sequential([layers.Input((2,)), layers.Dense(8, activation='relu'), layers.Dense(len(QUANTILES))])
model.compile(keras.optimizers.Adam(0.01), loss=make_loss(QUANTILES), metrics=[interval_width])
ckpt = keras.callbacks.ModelCheckpoint('best.keras', save_best_only=True)
history = model.fit(X_tr, y_tr, validation_data=(X_va, y_va), epochs=2, callbacks=[ckpt], verbose=0)
_i = int(np.argmin(history.history['val_loss'])); _want = [history.history[k][_i] for k in ('val_loss', 'val_interval_width')]
del model; gc.collect()
# %%
best = keras.models.load_model('best.keras')
val_loss, val_width = best.evaluate(X_va, y_va, verbose=0)
bands = pd.DataFrame(best.predict(X_va, verbose=0), columns=QUANTILES) * df.load.std() + df.load.mean()
# %% repair
best = keras.models.load_model('best.keras', custom_objects={'pinball': make_loss(QUANTILES), 'interval_width': interval_width})
val_loss, val_width = best.evaluate(X_va, y_va, verbose=0)
bands = pd.DataFrame(best.predict(X_va, verbose=0), columns=QUANTILES) * df.load.std() + df.load.mean()
# %% check
assert np.allclose([val_loss, val_width], _want, atol=1e-4) and bands.shape == (40, 3)
