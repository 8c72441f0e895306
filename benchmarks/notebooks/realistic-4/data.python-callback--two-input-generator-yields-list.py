# cause: data.python-callback, api.keras3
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
_d = pd.DataFrame(_r.normal(size=(260, 4)).round(3), columns='sst pressure lat lon'.split())
_z = _d.iloc[:, 0] + _d.iloc[:, 1]
_d.insert(0, 'id', range(5000, 5260))
_d['wind'] = _d.sst * 2 - _d.lat
_d[:200].to_csv('data/train.csv', index=False)
_d[200:].drop(columns='wind').to_csv('data/test.csv', index=False)
_truth = _d[200:]['wind'].values
# %%
train = pd.read_csv('data/train.csv')
test = pd.read_csv('data/test.csv')
print(train.shape, test.shape)
train.head()
# %%
class StormLoader(keras.utils.Sequence):
    def __init__(self, frame, bs=20):
        super().__init__()
        self.frame, self.bs = frame, bs
    def __len__(self):
        return math.ceil(len(self.frame) / self.bs)
    def __getitem__(self, i):
        b = self.frame.iloc[i * self.bs:(i + 1) * self.bs]
        return [b[['sst', 'pressure']].values, b[['lat', 'lon']].values], b.wind.values
train_gen, val_gen = StormLoader(train[:160]), StormLoader(train[160:])
# %%
met, geo = layers.Input((2,), name='met'), layers.Input((2,), name='geo')
model = keras.Model([met, geo], layers.Dense(1)(layers.Concatenate()([met, geo])))
model.compile(keras.optimizers.SGD(.1), 'mse')
# %%
history = model.fit(train_gen, validation_data=val_gen, epochs=3, verbose=0)
# %% repair
class StormLoader(keras.utils.Sequence):
    def __init__(self, frame, bs=20):
        super().__init__()
        self.frame, self.bs = frame, bs
    def __len__(self):
        return math.ceil(len(self.frame) / self.bs)
    def __getitem__(self, i):
        b = self.frame.iloc[i * self.bs:(i + 1) * self.bs]
        return (b[['sst', 'pressure']].values, b[['lat', 'lon']].values), b.wind.values
train_gen, val_gen = StormLoader(train[:160]), StormLoader(train[160:])
met, geo = layers.Input((2,), name='met'), layers.Input((2,), name='geo')
model = keras.Model([met, geo], layers.Dense(1)(layers.Concatenate()([met, geo])))
model.compile(keras.optimizers.SGD(.1), 'mse')
history = model.fit(train_gen, validation_data=val_gen, epochs=3, verbose=0)
# %% check
assert history.history['val_loss'][-1] < .05
assert np.allclose(np.array(model([test[['sst', 'pressure']].values, test[['lat', 'lon']].values])).ravel(), _truth, atol=.4)
