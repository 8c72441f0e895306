# cause: api.graph-mode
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
from sklearn.datasets import load_diabetes
from sklearn.model_selection import train_test_split
data = load_diabetes()
X_tr, X_va, y_tr, y_va = train_test_split(data.data[:200].astype('float32') * 20, data.target[:200, None].astype('float32') / 100, test_size=40, random_state=SEED)
# %%
def smape(y_true, y_pred):
    """The competition's metric."""
    denominator = (np.abs(y_true) + np.abs(y_pred)) / 2
    return 100 * np.mean(np.abs(y_true - y_pred) / np.maximum(denominator, 1e-6))

def rmse(y_true, y_pred):
    return np.sqrt(np.mean(np.square(y_true - y_pred)))

print('baseline', smape(y_va, np.full_like(y_va, y_tr.mean())), rmse(y_va, y_tr.mean()))
# %%
model = keras.Sequential([layers.Input((10,)), layers.Dense(16, activation='selu'), layers.Dense(1)])
model.compile(optimizer=keras.optimizers.Adam(0.01), loss=rmse, metrics=[smape])
# %%
history = model.fit(X_tr, y_tr, validation_data=(X_va, y_va), epochs=3, batch_size=40, verbose=0)
print('val SMAPE', history.history['val_smape'][-1])
# %% repair
def smape(y_true, y_pred):
    """The competition's metric."""
    denominator = (tf.abs(y_true) + tf.abs(y_pred)) / 2
    return 100 * tf.reduce_mean(tf.abs(y_true - y_pred) / tf.maximum(denominator, 1e-6))

def rmse(y_true, y_pred):
    return tf.sqrt(tf.reduce_mean(tf.square(y_true - y_pred)))

print('baseline', smape(y_va, np.full_like(y_va, y_tr.mean())), rmse(y_va, y_tr.mean()))
model.compile(optimizer=keras.optimizers.Adam(0.01), loss=rmse, metrics=[smape])
history = model.fit(X_tr, y_tr, validation_data=(X_va, y_va), epochs=3, batch_size=40, verbose=0)
print('val SMAPE', history.history['val_smape'][-1])
# %% check
_p = model(X_va).numpy(); _h = history.history
assert len(_h['loss']) == 3 and _h['loss'][-1] < _h['loss'][0]
assert abs(_h['val_loss'][-1] - np.sqrt(np.mean((_p - y_va) ** 2))) < 1e-3
assert abs(_h['val_smape'][-1] - 200 * np.mean(np.abs(_p - y_va) / (np.abs(_p) + np.abs(y_va)))) < .05
