# cause: data.not-numeric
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
# stands in for the competition's input folder
os.makedirs('input', exist_ok=True)
_r = np.random.default_rng(1)
_z = _r.normal(size=(300, 4))
_d = pd.DataFrame(_z, columns=['fare', 'age', 'spa', 'deck'])
_d.insert(0, 'id', range(300))
_d['deck'] = np.array(['A', 'B', 'C'])[np.arange(300) % 3]
_d['transported'] = np.where(_d.deck == 'B', 1, (_z[:, 0] > 1).astype(int))
_d[:240].to_csv('input/train.csv', index=False)
_d[240:].iloc[:, :-1].to_csv('input/test.csv', index=False)
_truth = _d.iloc[240:, -1].values
# %%
train = pd.read_csv('input/train.csv')
test = pd.read_csv('input/test.csv')
print(train.shape, test.shape)
train.head()
# %%
both = pd.get_dummies(pd.concat([train.drop(columns='transported'), test]).drop(columns='id'))
X, X_test, y = both.values[:len(train)], both.values[len(train):], train.transported.values
# %%
from sklearn.model_selection import KFold
def make_net():
    net = keras.Sequential([layers.Input((X.shape[1],)), layers.Dense(12, activation='relu'), layers.Dense(1, activation='sigmoid')])
    net.compile(keras.optimizers.Adam(.04), 'binary_crossentropy')
    return net
N_FOLDS = 2
blend = np.zeros(len(test))
# %%
for tr, va in KFold(N_FOLDS).split(X):
    net = make_net()
    net.fit(X[tr], y[tr], epochs=8, batch_size=16, verbose=0)
    blend += net.predict(X_test, verbose=0)[:, 0] / N_FOLDS
pd.DataFrame({'id': test.id, 'transported': blend > .5}).to_csv('submission.csv', index=False)
# %% repair
X, X_test = X.astype('float32'), X_test.astype('float32')
for tr, va in KFold(N_FOLDS).split(X):
    net = make_net()
    net.fit(X[tr], y[tr], epochs=8, batch_size=16, verbose=0)
    blend += net.predict(X_test, verbose=0)[:, 0] / N_FOLDS
pd.DataFrame({'id': test.id, 'transported': blend > .5}).to_csv('submission.csv', index=False)
# %% check
assert (pd.read_csv('submission.csv').transported == _truth).mean() > .88 and .8 < blend.max() <= 1.0001
