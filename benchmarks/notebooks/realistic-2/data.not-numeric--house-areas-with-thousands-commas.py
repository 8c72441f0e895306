# cause: data.not-numeric
# mentions: lot_area
# %%
import os
import math
import random
import numpy as np
import pandas as pd
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers, models, callbacks
from tensorflow.keras.models import Sequential, Model, load_model
from tensorflow.keras.layers import Input, Dense, Dropout, Flatten, Conv2D, MaxPooling2D, LSTM, Embedding
from sklearn.model_selection import train_test_split
# %%
tf.keras.utils.set_random_seed(7)
print("Num GPUs Available:", len(tf.config.list_physical_devices('GPU')))
# %%
# stands in for the uploaded CSV
_g = np.random.default_rng(1); _area = _g.integers(600, 9000, 120)
pd.DataFrame({'rooms': _g.integers(1, 7, 120), 'lot_area': [f'{a:,}' for a in _area], 'built': _g.integers(1950, 2020, 120),
              'price_k': (_area / 30 + _g.normal(80, 10, 120)).round(1)}).to_csv('houses.csv', index=False)
# %%
houses = pd.read_csv('houses.csv')
print(houses.isna().sum())
houses.head()
# %%
train_dataset = houses.sample(frac=0.8, random_state=0)
test_dataset = houses.drop(train_dataset.index)
train_features, test_features = train_dataset.copy(), test_dataset.copy()
train_labels, test_labels = train_features.pop('price_k'), test_features.pop('price_k')
# %%
def build_and_compile_model(norm):
  model = keras.Sequential([norm, layers.Dense(8, activation='relu'), layers.Dense(1)])
  model.compile(loss='mean_absolute_error', optimizer=tf.keras.optimizers.Adam(0.1))
  return model
# %%
normalizer = layers.Normalization(axis=-1)
normalizer.adapt(np.array(train_features))
dnn_model = build_and_compile_model(normalizer)
history = dnn_model.fit(train_features, train_labels, verbose=0, epochs=3)
test_mae = dnn_model.evaluate(test_features, test_labels, verbose=0)
# %% repair
for f in (train_features, test_features):
    f['lot_area'] = f['lot_area'].str.replace(',', '').astype(float)
normalizer = layers.Normalization(axis=-1)
normalizer.adapt(np.array(train_features))
dnn_model = build_and_compile_model(normalizer)
history = dnn_model.fit(train_features, train_labels, verbose=0, epochs=3)
test_mae = dnn_model.evaluate(test_features, test_labels, verbose=0)
# %% check
assert len(history.history['loss']) == 3 and np.isfinite(test_mae)
_m = np.ravel(normalizer.mean)
assert len(_m) == 3 and abs(_m[1] - _area[houses.sample(frac=0.8, random_state=0).index].mean()) < 1, 'the areas were lost or changed'
