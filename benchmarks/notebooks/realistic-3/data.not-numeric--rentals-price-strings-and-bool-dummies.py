# cause: data.not-numeric
# mentions: cleaning_fee
# %%
# This Python 3 environment comes with many helpful analytics libraries installed
import numpy as np # linear algebra
import pandas as pd # data processing, CSV file I/O (e.g. pd.read_csv)
import os, gc, glob, json, math, random
# %%
import tensorflow as tf
import keras
from keras import layers
try:
    import matplotlib.pyplot as plt
except ImportError:
    plt = None
print('Num GPUs Available:', len(tf.config.list_physical_devices('GPU')))
# %%
def set_seed(seed):
    random.seed(seed)
    np.random.seed(seed)
    keras.utils.set_random_seed(seed)
SEED = 2024
set_seed(SEED)
# %%
# stands in for the input data
_r = np.random.default_rng(21)
_d = pd.DataFrame({'beds': _r.integers(1, 5, 100), 'room_type': _r.choice(['entire', 'private', 'shared'], 100), 'cleaning_fee': _r.integers(5, 1400, 100)})
_d['log_price'] = 3 + _d.beds * .3 + _d.cleaning_fee / 2000; _fee = _d.cleaning_fee.values.copy()
_d['cleaning_fee'] = _d.cleaning_fee.map('${:,.2f}'.format)
_d[:80].to_csv('train.csv', index=False); _d[80:].drop(columns='log_price').to_csv('test.csv', index=False)
# %%
train, test = pd.read_csv('train.csv'), pd.read_csv('test.csv')
train.isna().sum()
# %%
y = train.pop('log_price')
full = pd.get_dummies(pd.concat([train, test], ignore_index=True), columns=['room_type'])
X, X_test = full[:len(train)], full[len(train):]
# %%
model = keras.Sequential([layers.Input((X.shape[1],)), layers.BatchNormalization(), layers.Dense(8, activation='relu'), layers.Dense(1)])
model.compile('adam', 'mse')
# %%
history = model.fit(X.values, y.values, epochs=2, verbose=0)
pd.DataFrame({'id': test.index, 'log_price': model.predict(X_test.values, verbose=0).ravel()}).to_csv('submission.csv', index=False)
# %% repair
full['cleaning_fee'] = full.cleaning_fee.str.replace('[$,]', '', regex=True).astype(float)
full = full.astype('float32')
X, X_test = full[:len(train)], full[len(train):]
history = model.fit(X.values, y.values, epochs=2, verbose=0)
pd.DataFrame({'id': test.index, 'log_price': model.predict(X_test.values, verbose=0).ravel()}).to_csv('submission.csv', index=False)
# %% check
_s = pd.read_csv('submission.csv').log_price
_x = np.c_[_d.beds, _fee, pd.get_dummies(_d.room_type)].astype('float32')[80:]
assert len(history.history['loss']) == 2 and np.allclose(_s, model(_x).numpy().ravel(), rtol=1e-3, atol=1e-3)
