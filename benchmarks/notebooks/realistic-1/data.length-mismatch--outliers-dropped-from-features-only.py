# cause: data.length-mismatch
# mentions: 240
# %%
import os
import math
import numpy as np
import pandas as pd
import tensorflow as tf
from tensorflow.keras.models import Sequential, Model, load_model
from tensorflow.keras.layers import *
from tensorflow.keras.optimizers import Adam
from tensorflow.keras.callbacks import EarlyStopping, ModelCheckpoint, ReduceLROnPlateau
from sklearn.model_selection import train_test_split
tf.keras.utils.set_random_seed(7)
# %%
# stands in for the competition's input folder
_r = np.random.default_rng(12)
_d = pd.DataFrame({'GrLivArea': _r.normal(1500, 300, 300), 'OverallQual': _r.integers(3, 10, 300), 'YearBuilt': _r.integers(1950, 2010, 300)})
_d['SalePrice'] = 90 * _d.GrLivArea + 15000 * _d.OverallQual
_d.loc[[3, 17, 40, 88, 131, 200], 'GrLivArea'] = 5600
_d[:240].to_csv('train.csv', index_label='Id'); _d[240:].drop(columns='SalePrice').to_csv('test.csv', index_label='Id')
_truth = _d.SalePrice.values[240:]
# %%
train = pd.read_csv('train.csv', index_col='Id')
test = pd.read_csv('test.csv', index_col='Id')
y = train.pop('SalePrice') / 1e5
train.describe()
# %%
# the data's documentation recommends removing the huge houses
train = train[train.GrLivArea < 4000]
# %%
mean, std = train.mean(), train.std()
X = (train - mean) / std
X_test = (test - mean) / std
# %%
model = Sequential([Input((X.shape[1],)), Dense(8), Dense(1)])
model.compile(optimizer=tf.keras.optimizers.SGD(0.03), loss='mse')
# %%
history = model.fit(X, y, epochs=6, batch_size=16, verbose=0)
pd.DataFrame({'Id': test.index, 'SalePrice': model.predict(X_test, verbose=0).ravel() * 1e5}).to_csv('submission.csv', index=False)
# %% repair
y = y.loc[X.index]
history = model.fit(X, y, epochs=6, batch_size=16, verbose=0)
pd.DataFrame({'Id': test.index, 'SalePrice': model.predict(X_test, verbose=0).ravel() * 1e5}).to_csv('submission.csv', index=False)
# %% check
assert len(history.history['loss']) == 6 and len(X) == 234
assert np.abs(pd.read_csv('submission.csv').SalePrice.values - _truth).mean() < 3000, 'rows and prices are out of step'
