# cause: model.index-out-of-range
# %%
import os, gc, glob, json, math, random, warnings
warnings.filterwarnings('ignore')
import numpy as np
import pandas as pd
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers
from sklearn.model_selection import train_test_split, KFold, StratifiedKFold
print(tf.__version__)
# %%
SEED = 7
keras.utils.set_random_seed(SEED)
# %%
# stands in for the competition's input folder
os.makedirs('data', exist_ok=True)
_r = np.random.default_rng(3)
_d = pd.DataFrame(_r.normal(size=(260, 4)).round(3), columns='promo price temp fuel'.split())
_z = _d.iloc[:, 0] + _d.iloc[:, 1]
_d.insert(0, 'id', range(5000, 5260))
_d['month'] = np.arange(260) % 12 + 1; _d['weekday'] = np.arange(260) % 7 + 1; _d['sales'] = _z + (_d.month == 12) * 3
_d[:200].to_csv('data/train.csv', index=False)
_d[200:].drop(columns='sales').to_csv('data/test.csv', index=False)
_truth = _d[200:]['sales'].values
# %%
train = pd.read_csv('data/train.csv')
test = pd.read_csv('data/test.csv')
print(train.shape, test.shape)
train.head()
# %%
CATS, NUMS = ['month', 'weekday'], ['promo', 'price', 'temp', 'fuel']
as_inputs = lambda f: {**{c: f[c].values for c in CATS}, 'num': f[NUMS].values}
# %%
def entity_model():
    ins, parts = {'num': layers.Input((len(NUMS),), name='num')}, []
    for c in CATS:
        ins[c] = layers.Input((1,), name=c, dtype='int32')
        parts.append(layers.Flatten()(layers.Embedding(train[c].nunique(), 3, name=c + '_emb')(ins[c])))
    m = keras.Model(ins, layers.Dense(1)(layers.Concatenate()(parts + [ins['num']])))
    m.compile(keras.optimizers.Adam(.06), 'mse')
    return m
# %%
model = entity_model()
model.fit(as_inputs(train), train.sales.values, epochs=8, batch_size=16, verbose=0)
pred = model.predict(as_inputs(test), verbose=0).ravel()
# %% repair
def entity_model():
    ins, parts = {'num': layers.Input((len(NUMS),), name='num')}, []
    for c in CATS:
        ins[c] = layers.Input((1,), name=c, dtype='int32')
        parts.append(layers.Flatten()(layers.Embedding(train[c].nunique() + 1, 3, name=c + '_emb')(ins[c])))
    m = keras.Model(ins, layers.Dense(1)(layers.Concatenate()(parts + [ins['num']])))
    m.compile(keras.optimizers.Adam(.06), 'mse')
    return m
model = entity_model()
model.fit(as_inputs(train), train.sales.values, epochs=8, batch_size=16, verbose=0)
pred = model.predict(as_inputs(test), verbose=0).ravel()
# %% check
assert np.abs(pred - _truth).max() < .8, 'December must keep a row of its own, in train and test alike'
assert [model.get_layer(c + '_emb').output_dim for c in CATS] == [3, 3]
