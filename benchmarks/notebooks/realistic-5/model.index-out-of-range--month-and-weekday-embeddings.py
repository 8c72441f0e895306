# cause: model.index-out-of-range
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
_r = np.random.default_rng(0)
_d = pd.DataFrame({'date': pd.date_range('2022-01-01', periods=365)})
_d['sales'] = 3. * (_d.date.dt.month == 12) + 1. * (_d.date.dt.dayofweek == 6) + _r.normal(0, .05, 365)
_d.to_csv('sales.csv', index=False)
# %%
sales = pd.read_csv('sales.csv', parse_dates=['date'])
def calendar(dates):
    return {'month': dates.dt.month.values, 'weekday': dates.dt.isocalendar().day.astype(int).values}
CARDINALITY = {'month': 12, 'weekday': 7}
# %%
def entity_model():
    inputs = {c: layers.Input((1,), name=c, dtype='int32') for c in CARDINALITY}
    parts = [layers.Flatten()(layers.Embedding(n, 3)(inputs[c])) for c, n in CARDINALITY.items()]
    m = keras.Model(inputs, layers.Dense(1)(layers.concatenate(parts)))
    m.compile(keras.optimizers.Adam(.04), 'mse')
    return m
# %%
future = pd.DataFrame({'date': pd.date_range('2023-01-01', periods=365)})
# %%
model = entity_model()
history = model.fit(calendar(sales.date), sales.sales.values, epochs=8, verbose=0)
future['sales'] = model.predict(calendar(future.date), verbose=0)[:, 0]
future.to_csv('submission.csv', index=False)
# %% repair
CARDINALITY = {'month': 13, 'weekday': 8}
model = entity_model()
history = model.fit(calendar(sales.date), sales.sales.values, epochs=8, verbose=0)
future['sales'] = model.predict(calendar(future.date), verbose=0)[:, 0]
future.to_csv('submission.csv', index=False)
# %% check
_s = pd.read_csv('submission.csv', parse_dates=['date'])
assert len(_s) == 365 and np.abs(_s.sales - 3 * (_s.date.dt.month == 12) - (_s.date.dt.dayofweek == 6)).max() < .4
