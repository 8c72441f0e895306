# cause: model.input-shape
# mentions: 10, 30
# %%
import numpy as np # linear algebra
import pandas as pd # data processing, CSV file I/O (e.g. pd.read_csv)
import os, glob, warnings
warnings.filterwarnings('ignore')
import tensorflow as tf
from tensorflow.keras.models import Sequential, Model, load_model
from tensorflow.keras.layers import *
from tensorflow.keras.optimizers import Adam, SGD, RMSprop
from sklearn.model_selection import train_test_split
tf.keras.utils.set_random_seed(7)
# %%
# stands in for the price history
_r = np.random.default_rng(0)
prices = pd.DataFrame({'Close': 100 + np.cumsum(_r.normal(0, 1, 200))}, index=pd.bdate_range('2021-01-04', periods=200))
# %%
from sklearn.preprocessing import MinMaxScaler
train_len = 170
sc = MinMaxScaler().fit(prices.values[:train_len])
scaled = sc.transform(prices.values)
look_back = 10   # was 30
x_train = np.array([scaled[i - look_back:i] for i in range(look_back, train_len)])
y_train = scaled[look_back:train_len]
# %%
regressor = Sequential([Input((look_back, 1)), Conv1D(6, 3, activation='relu'), Flatten(), Dense(1)])
regressor.compile(Adam(0.01), 'mean_squared_error')
regressor.fit(x_train, y_train, epochs=3, verbose=0)
_want = sc.inverse_transform(regressor(np.array([scaled[i - 10:i] for i in range(170, 200)])).numpy()).ravel()
# %%
inputs = scaled[train_len - 30:]
x_test = []
for i in range(30, len(inputs)):
    x_test.append(inputs[i - 30:i, 0])
x_test = np.array(x_test)
x_test = np.reshape(x_test, (x_test.shape[0], x_test.shape[1], 1))
valid = prices[train_len:].copy()
valid['Predictions'] = sc.inverse_transform(regressor.predict(x_test, verbose=0))
valid.tail()
# %% repair
inputs = scaled[train_len - look_back:]
x_test = []
for i in range(look_back, len(inputs)):
    x_test.append(inputs[i - look_back:i, 0])
x_test = np.array(x_test)
x_test = np.reshape(x_test, (x_test.shape[0], x_test.shape[1], 1))
valid = prices[train_len:].copy()
valid['Predictions'] = sc.inverse_transform(regressor.predict(x_test, verbose=0))
valid.tail()
# %% check
assert np.allclose(valid['Predictions'], _want, atol=1e-2)
