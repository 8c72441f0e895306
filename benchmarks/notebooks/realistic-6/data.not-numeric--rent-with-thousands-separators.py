# cause: data.not-numeric
# %%
import os, glob, json, random
import numpy as np
import pandas as pd
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers
# %%
SEED = 7
keras.utils.set_random_seed(SEED)
rng = np.random.default_rng(SEED)
# %%
_area = rng.integers(400, 2500, 120)
pd.DataFrame({'sqft': [f'{a:,}' for a in _area], 'rooms': rng.integers(1, 5, 120), 'furnished': rng.random(120) > .5, 'rent': _area * 1.5}).to_csv('flats.csv', index=False)
# %%
flats = pd.read_csv('flats.csv')
flats.head()
# %%
X = flats[['sqft', 'rooms', 'furnished']].values
y = np.log(flats.rent.values)
# %%
model = keras.Sequential([layers.Input((3,)), layers.BatchNormalization(), layers.Dense(1)])
model.compile('adam', 'mse')
# %%
history = model.fit(X, y, epochs=2, verbose=0)
log_pred = model.predict(X).ravel()
# %% repair
X = flats[['sqft', 'rooms', 'furnished']].assign(sqft=flats.sqft.str.replace(',', '')).astype('float32').values
y = np.log(flats.rent.values)
model = keras.Sequential([layers.Input((3,)), layers.BatchNormalization(), layers.Dense(1)])
model.compile('adam', 'mse')
history = model.fit(X, y, epochs=2, verbose=0)
log_pred = model.predict(X).ravel()
# %% check
_x = np.c_[_area, flats.rooms, flats.furnished].astype('float32')
assert np.isfinite(history.history['loss']).all() and np.allclose(log_pred, model(_x).numpy().ravel(), rtol=1e-3, atol=1e-3)
