# cause: model.index-out-of-range
# %%
import os, gc, re, json, math, glob, random, warnings
import numpy as np # linear algebra
import pandas as pd # data processing, CSV file I/O
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers
warnings.simplefilter('ignore')
print('TensorFlow', tf.__version__)
# %%
SEED = 2024
def set_seed(seed):
    os.environ['PYTHONHASHSEED'] = str(seed)
    keras.utils.set_random_seed(seed)
set_seed(SEED)
# %%
# stands in for the competition's input folder
_g = np.random.default_rng(0); _d = pd.date_range('2021-01-01', '2021-12-31', freq='2D')
pd.DataFrame({'date': _d, 'store': _g.integers(0, 4, len(_d)), 'sales': _g.poisson(30 + 2 * _d.month)}).to_csv('sales.csv', index=False)
# %%
sales = pd.read_csv('sales.csv', parse_dates=['date'])
sales['month'] = sales.date.dt.month
sales['day'] = sales.date.dt.day
sales['dow'] = sales.date.dt.dayofweek
CAT_COLS = ['store', 'month', 'day', 'dow']
sales[CAT_COLS].nunique()
# %%
def entity_model(data, cat_cols):
    inputs, vectors = [], []
    for c in cat_cols:
        n_unique = int(data[c].nunique())
        inp = layers.Input(shape=(1,), name=c, dtype='int32')
        emb = layers.Embedding(n_unique, min(4, (n_unique + 1) // 2), name=f'emb_{c}')(inp)
        inputs.append(inp); vectors.append(layers.Flatten()(emb))
    x = layers.Dense(8, activation='relu')(layers.Concatenate()(vectors))
    model = keras.Model(inputs, layers.Dense(1)(x))
    model.compile('adam', 'mse')
    return model
to_inputs = lambda frame: [frame[c].values for c in CAT_COLS]
# %%
model = entity_model(sales, CAT_COLS)
history = model.fit(to_inputs(sales), np.log1p(sales.sales.values), epochs=2, batch_size=32, verbose=0)
# %% repair
def entity_model(data, cat_cols):
    inputs, vectors = [], []
    for c in cat_cols:
        n_unique = int(data[c].nunique())
        inp = layers.Input(shape=(1,), name=c, dtype='int32')
        emb = layers.Embedding(int(data[c].max()) + 1, min(4, (n_unique + 1) // 2), name=f'emb_{c}')(inp)
        inputs.append(inp); vectors.append(layers.Flatten()(emb))
    x = layers.Dense(8, activation='relu')(layers.Concatenate()(vectors))
    model = keras.Model(inputs, layers.Dense(1)(x))
    model.compile('adam', 'mse')
    return model
to_inputs = lambda frame: [frame[c].values for c in CAT_COLS]
model = entity_model(sales, CAT_COLS)
history = model.fit(to_inputs(sales), np.log1p(sales.sales.values), epochs=2, batch_size=32, verbose=0)
# %% check
assert len(history.history['loss']) == 2 and int(model.optimizer.iterations) == 12
for _c, _v, _n in zip(CAT_COLS, to_inputs(sales), [4, 12, 31, 7]):
    assert len(set(_v)) == _n and 0 <= _v.min() and _v.max() < model.get_layer(f'emb_{_c}').input_dim, _c
