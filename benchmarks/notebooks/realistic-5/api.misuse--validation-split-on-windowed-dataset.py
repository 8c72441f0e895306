# cause: api.misuse
# %%
import os, glob, json
import numpy as np
import pandas as pd
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers
keras.utils.set_random_seed(42)
print(tf.__version__)
# %%
# stands in for the meter readings
_r = np.random.default_rng(5); _t = np.arange(220)
pd.DataFrame({'date': pd.date_range('2021-01-01', periods=220), 'load': 500 + 80 * np.sin(_t / 3) + _r.normal(0, 3, 220), 'temp': 15 + 6 * np.cos(_t / 3), 'wind': _r.uniform(0, 9, 220)}).to_csv('energy.csv', index=False)
# %%
df = pd.read_csv('energy.csv', parse_dates=['date'], index_col='date')
df.describe()
# %%
WINDOW = 10
scaled = ((df - df.mean()) / df.std()).values.astype('float32')
ds = keras.utils.timeseries_dataset_from_array(scaled[:-1], scaled[WINDOW:, 0], WINDOW, batch_size=21)
print(len(ds), 'batches')
# %%
model = keras.Sequential([layers.Input((WINDOW, 3)), layers.Conv1D(6, 3, activation='relu'), layers.Flatten(), layers.Dense(1)])
# %%
model.compile(keras.optimizers.Adam(.01), 'mse')
# %%
history = model.fit(ds, epochs=5, validation_split=.2, verbose=0)
tomorrow = model.predict(scaled[None, -WINDOW:], verbose=0).item() * df.load.std() + df.load.mean()
print(min(history.history['val_loss']), tomorrow)
# %% repair
history = model.fit(ds.take(8), epochs=5, validation_data=ds.skip(8), verbose=0)
tomorrow = model.predict(scaled[None, -WINDOW:], verbose=0).item() * df.load.std() + df.load.mean()
print(min(history.history['val_loss']), tomorrow)
# %% check
assert len(history.history['val_loss']) == 5 and abs(tomorrow - (500 + 80 * np.sin(220 / 3))) < 45
_X = np.stack([scaled[i:i + 10] for i in range(168, 210)])
assert abs(np.mean((np.asarray(model(_X))[:, 0] - scaled[178:, 0]) ** 2) - history.history['val_loss'][-1]) < 1e-3, 'validation is not the last fifth'
