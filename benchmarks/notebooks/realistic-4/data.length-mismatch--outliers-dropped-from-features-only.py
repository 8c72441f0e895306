# cause: data.length-mismatch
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
_d = pd.DataFrame(_r.normal(size=(260, 4)).round(3), columns='sqft grade lot view'.split())
_z = _d.iloc[:, 0] + _d.iloc[:, 1]
_d.insert(0, 'id', range(5000, 5260))
_d['price'] = 2 * _z; _d.loc[[3, 17, 40, 90, 141, 160], 'lot'] = 80
_d[:200].to_csv('data/train.csv', index=False)
_d[200:].drop(columns='price').to_csv('data/test.csv', index=False)
_truth = _d[200:]['price'].values
# %%
train = pd.read_csv('data/train.csv')
test = pd.read_csv('data/test.csv')
print(train.shape, test.shape)
train.head()
# %%
y = train.pop('price')
X = train.drop(columns='id')
X_train, X_valid, y_train, y_valid = train_test_split(X, y, test_size=.25, random_state=4)
# %%
# a few farms with huge lots ruin the fit
X_train = X_train[X_train.lot < 10]
X_valid = X_valid[X_valid.lot < 10]
# %%
model = keras.Sequential([layers.Input((4,)), layers.Dense(1)])
model.compile(keras.optimizers.SGD(.08), 'mse')
# %%
history = model.fit(X_train, y_train, validation_data=(X_valid, y_valid), epochs=6, verbose=0)
# %% repair
y_train, y_valid = y_train.loc[X_train.index], y_valid.loc[X_valid.index]
history = model.fit(X_train, y_train, validation_data=(X_valid, y_valid), epochs=6, verbose=0)
# %% check
assert history.history['val_loss'][-1] < .1 and history.history['loss'][-1] < .1, 'prices do not belong to the rows'
assert len(X_train) + len(X_valid) == 194
