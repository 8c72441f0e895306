# cause: model.index-out-of-range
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
sales = pd.DataFrame({'store': np.resize([1, 2, 3, 5, 8, 9], 144), 'month': np.repeat(np.arange(1, 13), 12)})
sales['units'] = sales.store * .3 + np.sin(sales.month)
# %%
CATS = ['store', 'month']
def as_inputs(frame):
    return {c: frame[c].values for c in CATS}
# %%
def entity_model():
    ins = {c: keras.Input((1,), name=c, dtype='int32') for c in CATS}
    embs = [layers.Flatten()(layers.Embedding(sales[c].nunique(), 3)(ins[c])) for c in CATS]
    m = keras.Model(ins, layers.Dense(1)(layers.concatenate(embs)))
    m.compile(keras.optimizers.Adam(.05), 'mse')
    return m
model = entity_model()
# %%
history = model.fit(as_inputs(sales), sales.units.values, epochs=10, verbose=0)
sales['pred'] = model.predict(as_inputs(sales)).ravel()
# %% repair
def entity_model():
    ins = {c: keras.Input((1,), name=c, dtype='int32') for c in CATS}
    embs = [layers.Flatten()(layers.Embedding(int(sales[c].max()) + 1, 3)(ins[c])) for c in CATS]
    m = keras.Model(ins, layers.Dense(1)(layers.concatenate(embs)))
    m.compile(keras.optimizers.Adam(.05), 'mse')
    return m
model = entity_model()
history = model.fit(as_inputs(sales), sales.units.values, epochs=10, verbose=0)
sales['pred'] = model.predict(as_inputs(sales)).ravel()
# %% check
assert len(sales) == 144 and sales.pred.round(5).nunique() >= 70 and (sales.pred - sales.units).abs().mean() < .4
