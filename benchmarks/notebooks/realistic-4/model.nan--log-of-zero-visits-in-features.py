# cause: model.nan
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
_d = pd.DataFrame(_r.normal(size=(260, 4)).round(3), columns='recency spend age visits'.split())
_z = _d.iloc[:, 0] + _d.iloc[:, 1]
_d.insert(0, 'id', range(5000, 5260))
_d['visits'] = _r.poisson(2, 260); _d['value'] = _z + np.log1p(_d.visits)
_d[:200].to_csv('data/train.csv', index=False)
_d[200:].drop(columns='value').to_csv('data/test.csv', index=False)
_truth = _d[200:]['value'].values
# %%
train = pd.read_csv('data/train.csv')
test = pd.read_csv('data/test.csv')
print(train.shape, test.shape)
train.head()
# %%
from sklearn.metrics import mean_absolute_error
def features(f):
    out = f[['recency', 'spend', 'age']].copy()
    out['log_visits'] = np.log(f.visits)
    return out.values.astype('float32')
X, X_test, y = features(train), features(test), train.value.values
# %%
model = keras.Sequential([layers.Input((4,)), layers.Dense(1)])
model.compile(keras.optimizers.Adam(.1), 'mse')
# %%
history = model.fit(X[:160], y[:160], epochs=8, batch_size=16, verbose=0)
mae = mean_absolute_error(y[160:], model.predict(X[160:], verbose=0))
test_pred = model.predict(X_test, verbose=0).ravel()
# %% repair
from sklearn.metrics import mean_absolute_error
def features(f):
    out = f[['recency', 'spend', 'age']].copy()
    out['log_visits'] = np.log1p(f.visits)
    return out.values.astype('float32')
X, X_test, y = features(train), features(test), train.value.values
model = keras.Sequential([layers.Input((4,)), layers.Dense(1)])
model.compile(keras.optimizers.Adam(.1), 'mse')
history = model.fit(X[:160], y[:160], epochs=8, batch_size=16, verbose=0)
mae = mean_absolute_error(y[160:], model.predict(X[160:], verbose=0))
test_pred = model.predict(X_test, verbose=0).ravel()
# %% check
assert mae < .45 and len(test_pred) == 60 and np.abs(test_pred - _truth).mean() < .45 and len(X) == 200 and model.input_shape[1] == 4
