# cause: api.keras3
# mentions: sqrt
# %%
import os
from pathlib import Path
import numpy as np
import pandas as pd
import tensorflow as tf
import keras
from keras import layers
SEED = 2024
keras.utils.set_random_seed(SEED)
# %%
time = np.arange(260)
series = (np.sin(time / 6) + np.random.normal(0, .05, 260)).astype('float32')
split_time, window_size, batch_size = 200, 10, 32
x_train, x_valid = series[:split_time], series[split_time:]
# %%
def windowed_dataset(series, window_size, batch_size, shuffle_buffer):
    ds = tf.data.Dataset.from_tensor_slices(series)
    ds = ds.window(window_size + 1, shift=1, drop_remainder=True)
    ds = ds.flat_map(lambda w: w.batch(window_size + 1))
    return ds.shuffle(shuffle_buffer).map(lambda w: (w[:-1], w[-1:])).batch(batch_size).prefetch(1)
# %%
from keras import backend as K
def root_mean_squared_error(y_true, y_pred):
    return K.sqrt(K.mean(K.square(y_pred - y_true)))
# %%
model = keras.Sequential([keras.Input((window_size,)), layers.Dense(10, activation='relu'), layers.Dense(1)])
model.compile(loss=root_mean_squared_error, optimizer=keras.optimizers.Adam(1e-2), metrics=['mae'])
# %%
history = model.fit(windowed_dataset(x_train, window_size, batch_size, 200), epochs=6, verbose=0)
windows = np.stack([series[t - window_size:t] for t in range(split_time, len(series))])
results = model.predict(windows, verbose=0)[:, 0]
best_mae = min(history.history['mean_absolute_error'])
# %% repair
from keras import backend as K
def root_mean_squared_error(y_true, y_pred):
    return keras.ops.sqrt(keras.ops.mean(keras.ops.square(y_pred - y_true)))
model = keras.Sequential([keras.Input((window_size,)), layers.Dense(10, activation='relu'), layers.Dense(1)])
model.compile(loss=root_mean_squared_error, optimizer=keras.optimizers.Adam(1e-2), metrics=['mae'])
history = model.fit(windowed_dataset(x_train, window_size, batch_size, 200), epochs=6, verbose=0)
windows = np.stack([series[t - window_size:t] for t in range(split_time, len(series))])
results = model.predict(windows, verbose=0)[:, 0]
best_mae = min(history.history['mae'])
# %% check
assert len(history.history['loss']) == 6 and np.abs(results - x_valid).mean() < .25 and 0 < best_mae < .3 and best_mae < min(history.history['loss'])
assert np.isclose(model.evaluate(windows, x_valid[:, None], batch_size=60, verbose=0)[0], np.sqrt(np.mean((results - x_valid) ** 2)), rtol=1e-3)
