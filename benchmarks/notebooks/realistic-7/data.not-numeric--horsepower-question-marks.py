# cause: data.not-numeric
# mentions: horsepower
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
# stands in for auto-mpg.csv
_r = np.random.default_rng(0)
_d = pd.DataFrame({'cylinders': _r.choice([4, 6, 8], 160), 'horsepower': _r.integers(50, 220, 160), 'weight': _r.integers(1600, 5000, 160)})
_d['mpg'] = 50 - _d.horsepower * .15 + _r.normal(0, .5, 160)
_d['horsepower'] = _d.horsepower.astype(str); _d.loc[[9, 41, 88, 130], 'horsepower'] = '?'
_d.to_csv('auto-mpg.csv', index=False)
# %%
cars = pd.read_csv('auto-mpg.csv')
print(cars.isna().sum())
cars = cars.dropna()
# %%
X = cars[['cylinders', 'horsepower', 'weight']].values
y = cars['mpg'].values
X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.2, random_state=0)
# %%
normalizer = Normalization()
normalizer.adapt(tf.convert_to_tensor(X_train, tf.float32))
model = Sequential([Input((3,)), normalizer, Dense(1)])
model.compile(SGD(0.1), 'mse', metrics=['mae'])
history = model.fit(X_train, y_train, epochs=10, verbose=0)
test_loss, test_mae = model.evaluate(X_test, y_test, verbose=0)
# %% repair
cars = pd.read_csv('auto-mpg.csv', na_values='?')
print(cars.isna().sum())
cars = cars.dropna()
X = cars[['cylinders', 'horsepower', 'weight']].values
y = cars['mpg'].values
X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.2, random_state=0)
normalizer = Normalization()
normalizer.adapt(tf.convert_to_tensor(X_train, tf.float32))
model = Sequential([Input((3,)), normalizer, Dense(1)])
model.compile(SGD(0.1), 'mse', metrics=['mae'])
history = model.fit(X_train, y_train, epochs=10, verbose=0)
test_loss, test_mae = model.evaluate(X_test, y_test, verbose=0)
# %% check
assert test_mae < 2 and X_train.shape[1] == 3 and len(X_train) + len(X_test) >= 156 and len(history.history['loss']) == 10
