# cause: api.misuse, api.keras3, model.loss-mismatch
# %%
import numpy as np # linear algebra
import pandas as pd # data processing, CSV file I/O (e.g. pd.read_csv)
import os, glob, math, json, random
from sklearn.model_selection import train_test_split, KFold, StratifiedKFold
# %%
import tensorflow as tf
import keras
from keras import layers
def set_seed(seed=2021):
    os.environ['PYTHONHASHSEED'] = str(seed)
    keras.utils.set_random_seed(seed)
set_seed()
print('Num GPUs Available:', len(tf.config.list_physical_devices('GPU')))
# %%
# stands in for the competition's input folder
os.makedirs('data', exist_ok=True)
_r = np.random.default_rng(3)
_d = pd.DataFrame(_r.normal(size=(260, 4)).round(3), columns='area rooms floor year'.split())
_z = _d.iloc[:, 0] + _d.iloc[:, 1]
_d.insert(0, 'id', range(5000, 5260))
_d['price'] = 3 * _z; _d['sold'] = (_d.floor > 0).astype(int)
_d[:200].to_csv('data/train.csv', index=False)
_d[200:].drop(columns=['price', 'sold']).to_csv('data/test.csv', index=False)
_truth = _d[200:][['price', 'sold']].values
# %%
train = pd.read_csv('data/train.csv')
test = pd.read_csv('data/test.csv')
print(train.shape, test.shape)
train.head()
# %%
X = train[['area', 'rooms', 'floor', 'year']].values
inp = layers.Input((4,))
h = layers.Dense(16, activation='relu')(inp)
model = keras.Model(inp, [layers.Dense(1, name='price_out')(h), layers.Dense(1, activation='sigmoid', name='sold_out')(h)])
# %%
model.compile(keras.optimizers.Adam(.03), loss={'sold': 'binary_crossentropy', 'price': 'mse'}, loss_weights={'sold': 4., 'price': .5})
# %%
history = model.fit(X, {'price_out': train.price.values, 'sold_out': train.sold.values}, epochs=6, batch_size=20, verbose=0)
# %% repair
model.compile(keras.optimizers.Adam(.03), loss={'sold_out': 'binary_crossentropy', 'price_out': 'mse'}, loss_weights={'sold_out': 4., 'price_out': .5})
history = model.fit(X, {'price_out': train.price.values, 'sold_out': train.sold.values}, epochs=6, batch_size=20, verbose=0)
# %% check
_p, _s = [np.array(v).ravel() for v in model(test.values[:, 1:])]
assert np.corrcoef(_p, _truth[:, 0])[0, 1] > .9 and ((_s > .5) == _truth[:, 1]).mean() > .8
_h = {k: v[-1] for k, v in history.history.items()}
_g = lambda n: next(v for k, v in _h.items() if k.startswith(n))
assert abs(_h['loss'] - 4 * _g('sold') - .5 * _g('price')) < 1e-2, 'the loss weights were lost'
