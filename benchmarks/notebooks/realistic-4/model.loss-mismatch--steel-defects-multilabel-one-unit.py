# cause: model.loss-mismatch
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
_d = pd.DataFrame(_r.normal(size=(260, 4)).round(3), columns='width shine depth speed'.split())
_z = _d.iloc[:, 0] + _d.iloc[:, 1]
_d.insert(0, 'id', range(5000, 5260))
_d[['scratch', 'stain', 'bump']] = (_d[['width', 'shine', 'depth']].values > 0).astype(int)
_d[:200].to_csv('data/train.csv', index=False)
_d[200:].drop(columns=['scratch', 'stain', 'bump']).to_csv('data/test.csv', index=False)
_truth = _d[200:][['scratch', 'stain', 'bump']].values
# %%
train = pd.read_csv('data/train.csv')
test = pd.read_csv('data/test.csv')
print(train.shape, test.shape)
train.head()
# %%
TARGETS = ['scratch', 'stain', 'bump']
X, Y = train.drop(columns=['id'] + TARGETS).values, train[TARGETS].values
print('defects per plate', np.bincount(Y.sum(1)))
# %%
def get_model():
    m = keras.Sequential([layers.Input((4,)), layers.Dense(16, activation='relu'), layers.Dense(1, activation='sigmoid')])
    m.compile(keras.optimizers.Adam(.04), 'binary_crossentropy')
    return m
# %%
model = get_model()
model.fit(X, Y, epochs=6, verbose=0)
sub = pd.DataFrame(model.predict(test.values[:, 1:], verbose=0), columns=TARGETS, index=test.id)
# %% repair
def get_model():
    m = keras.Sequential([layers.Input((4,)), layers.Dense(16, activation='relu'), layers.Dense(len(TARGETS), activation='sigmoid')])
    m.compile(keras.optimizers.Adam(.04), 'binary_crossentropy')
    return m
model = get_model()
model.fit(X, Y, epochs=6, verbose=0)
sub = pd.DataFrame(model.predict(test.values[:, 1:], verbose=0), columns=TARGETS, index=test.id)
# %% check
assert ((sub.values > .5) == _truth).mean() > .88 and sub.values.sum(1).max() > 2, 'a plate can have several defects'
