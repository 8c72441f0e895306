# cause: data.not-numeric
# mentions: mileage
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
# stands in for the scraped file
_r = np.random.default_rng(7); _km = _r.integers(200, 180000, 280); _age = _r.integers(1, 15, 280)
pd.DataFrame({'age': _age, 'mileage': [f'{k:,}' for k in _km], 'engine': _r.choice([1.2, 1.6, 2.0], 280), 'price': 30 - _km / 1e4 - .3 * _age}).to_csv('used_cars.csv', index=False)
# %%
cars = pd.read_csv('used_cars.csv')
print(cars.isna().sum())
cars.head()
# %%
train_set = cars.sample(frac=0.8, random_state=0)
test_set = cars.drop(train_set.index)
train_features, test_features = train_set.copy(), test_set.copy()
train_labels, test_labels = train_features.pop('price'), test_features.pop('price')
# %%
def build_and_compile_model(norm):
    model = Sequential([Input((3,)), norm, Dense(1)])
    model.compile(loss='mean_squared_error', optimizer=tf.keras.optimizers.SGD(0.1))
    return model
# %%
normalizer = Normalization(axis=-1)
normalizer.adapt(np.array(train_features))
car_model = build_and_compile_model(normalizer)
history = car_model.fit(train_features, train_labels, epochs=5, verbose=0)
test_mse = car_model.evaluate(test_features, test_labels, verbose=0)
# %% repair
for frame in (train_features, test_features):
    frame['mileage'] = frame['mileage'].str.replace(',', '').astype(float)
normalizer = Normalization(axis=-1)
normalizer.adapt(np.array(train_features))
car_model = build_and_compile_model(normalizer)
history = car_model.fit(train_features, train_labels, epochs=5, verbose=0)
test_mse = car_model.evaluate(test_features, test_labels, verbose=0)
# %% check
assert len(history.history['loss']) == 5 and len(train_features) == 224 and len(test_features) == 56
assert abs(np.ravel(normalizer.mean)[1] - _km[train_set.index].mean()) < 5 and test_mse < .5
