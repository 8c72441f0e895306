# cause: api.misuse
# mentions: validation_split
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
_r = np.random.default_rng(11)
sales = pd.Series(50 + 10 * np.sin(np.arange(168) / 7 * 2 * np.pi) + _r.normal(0, 1, 168), index=pd.date_range('2023-01-01', periods=168))
# %%
LOOKBACK, BATCH = 8, 16
z = ((sales - sales.mean()) / sales.std()).values.astype('float32')
ds = keras.utils.timeseries_dataset_from_array(z[:-1, None], z[LOOKBACK:], LOOKBACK, batch_size=BATCH)
print(len(ds), 'batches')
# %%
model = keras.Sequential([layers.Input((LOOKBACK, 1)), layers.Conv1D(6, 3, padding='causal', activation='relu'), layers.Flatten(), layers.Dense(1)])
model.compile(keras.optimizers.Adam(.01), 'huber')
# %%
history = model.fit(ds, epochs=3, validation_split=0.2, verbose=0)
best_val = min(history.history['val_loss'])
# %% repair
history = model.fit(ds.take(8), epochs=3, validation_data=ds.skip(8), verbose=0)
best_val = min(history.history['val_loss'])
# %% check
assert len(history.history['val_loss']) == 3
_x, _y = [np.concatenate(v) for v in zip(*keras.utils.timeseries_dataset_from_array(z[:-1, None], z[8:], 8, batch_size=16).as_numpy_iterator())]
assert abs(history.history['val_loss'][-1] - float(keras.losses.Huber()(_y[128:, None], model(_x[128:])))) < 1e-4, 'the last fifth is not what was validated on'
assert int(model.optimizer.iterations) in (24, 12), 'trained on the validation part'
