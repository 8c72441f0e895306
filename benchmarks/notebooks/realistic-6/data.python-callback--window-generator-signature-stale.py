# cause: data.python-callback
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
_t = np.arange(140)
df = pd.DataFrame({'load': 50 + 10 * np.sin(_t / 4) + rng.normal(0, .3, 140), 'temp': 15 + 5 * np.cos(_t / 4), 'wind': rng.uniform(0, 9, 140)}, index=pd.date_range('2022-01-01', periods=140))
df.describe()
# %%
COLS = ['load', 'temp', 'wind']
WINDOW = 12
values = ((df[COLS] - df[COLS].mean()) / df[COLS].std()).values.astype('float32')
# %%
def windows():
    for i in range(len(values) - WINDOW):
        yield values[i:i + WINDOW], values[i + WINDOW, 0]
ds = tf.data.Dataset.from_generator(windows, output_signature=(tf.TensorSpec((8, 3), tf.float32), tf.TensorSpec((), tf.float32))).batch(32)
# %%
model = keras.Sequential([layers.Input((None, len(COLS))), layers.Conv1D(4, 3, activation='relu'), layers.GlobalMaxPooling1D(), layers.Dense(1)])
model.compile('adam', 'mse')
# %%
history = model.fit(ds, epochs=2, verbose=0)
backtest = pd.Series(model.predict(ds, workers=2).ravel(), index=df.index[WINDOW:])
# %% repair
def windows():
    for i in range(len(values) - WINDOW):
        yield values[i:i + WINDOW], values[i + WINDOW, 0]
ds = tf.data.Dataset.from_generator(windows, output_signature=(tf.TensorSpec((WINDOW, 3), tf.float32), tf.TensorSpec((), tf.float32))).batch(32)
model = keras.Sequential([layers.Input((None, len(COLS))), layers.Conv1D(4, 3, activation='relu'), layers.GlobalMaxPooling1D(), layers.Dense(1)])
model.compile('adam', 'mse')
history = model.fit(ds, epochs=2, verbose=0)
backtest = pd.Series(model.predict(ds).ravel(), index=df.index[WINDOW:])
# %% check
assert len(backtest) == 128 and next(iter(ds))[0].shape[1] == 12 and len(history.history['loss']) == 2
