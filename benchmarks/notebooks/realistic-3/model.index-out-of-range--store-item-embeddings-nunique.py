# cause: model.index-out-of-range
# mentions: month
# %%
import os, gc, glob, json, math, random, warnings
warnings.filterwarnings('ignore')
import numpy as np
import pandas as pd
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers
print(tf.__version__)
# %%
SEED = 42
keras.utils.set_random_seed(SEED)
# %%
# stands in for the input data
_r = np.random.default_rng(28)
sales = pd.DataFrame({'store': np.arange(144) % 4 + 1, 'month': np.arange(144) // 12 + 1, 'weekday': np.arange(144) % 7})
sales['units'] = sales.store + sales.month / 4 + _r.normal(0, .1, 144)
# %%
CATS = ['store', 'month', 'weekday']
emb_sizes = {c: (sales[c].nunique(), 3) for c in CATS}
emb_sizes
# %%
def entity_model():
    ins = [layers.Input((1,), name=c, dtype='int32') for c in CATS]
    embs = [layers.Flatten()(layers.Embedding(*emb_sizes[c], name=f'{c}_emb')(i)) for c, i in zip(CATS, ins)]
    model = keras.Model(ins, layers.Dense(1)(layers.Concatenate()(embs)))
    model.compile(keras.optimizers.Adam(.05), 'mse')
    return model
def feed(frame):
    return [frame[c].values for c in CATS]
# %%
model = entity_model()
history = model.fit(feed(sales), sales.units.values, epochs=3, verbose=0)
sales['fitted'] = model.predict(feed(sales), verbose=0).ravel()
# %% repair
CATS = ['store', 'month', 'weekday']
emb_sizes = {c: (int(sales[c].max()) + 1, 3) for c in CATS}
emb_sizes
model = entity_model()
history = model.fit(feed(sales), sales.units.values, epochs=3, verbose=0)
sales['fitted'] = model.predict(feed(sales), verbose=0).ravel()
# %% check
assert len(history.history['loss']) == 3 and len(sales) == 144
_g = sales.groupby(['store', 'month', 'weekday']).fitted.first()
assert len(_g) == 144 and _g.round(6).nunique() >= 141, 'different ids share a row'
