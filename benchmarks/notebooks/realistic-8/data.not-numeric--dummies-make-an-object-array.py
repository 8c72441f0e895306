# cause: data.not-numeric
# mentions: object
# %%
import os, glob, math, warnings
warnings.filterwarnings('ignore')
import numpy as np
import pandas as pd
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers
from sklearn.model_selection import train_test_split
keras.utils.set_random_seed(42)
print(tf.__version__)
# %%
# stands in for the competition's input folder
os.makedirs('data', exist_ok=True)
_r = np.random.default_rng(3)
_d = pd.DataFrame(_r.normal(size=(300, 4)).round(3), columns=['tenure', 'usage', 'balance', 'calls'])
_d.insert(0, 'id', range(1000, 1300))
_d['target'] = (_d.tenure + _d.usage > 0).astype(int)
_d['plan'] = _r.choice(['basic', 'plus', 'pro'], 300)
_d['target'] = ((_d.plan == 'pro') | (_d.tenure > 1)).astype(int)
_d[:240].to_csv('data/train.csv', index=False)
_d[240:].drop(columns='target').to_csv('data/test.csv', index=False)
_truth = _d.target.values[240:]
# %%
train = pd.read_csv('data/train.csv')
test = pd.read_csv('data/test.csv')
print(train.shape, test.shape)
train.head()
# %%
full = pd.get_dummies(pd.concat([train.drop(columns='target'), test]).drop(columns='id'))
X, X_sub = full.values[:len(train)], full.values[len(train):]
y = train.target.values
# %%
from sklearn.model_selection import StratifiedKFold
def get_model():
    m = keras.Sequential([keras.Input((X.shape[1],)), layers.Dense(12, activation='relu'), layers.Dense(1, activation='sigmoid')])
    m.compile(keras.optimizers.Adam(.05), 'binary_crossentropy')
    return m
# %%
blend = np.zeros(len(test))
for tr, va in StratifiedKFold(2, shuffle=True, random_state=0).split(X, y):
    model = get_model()
    model.fit(X[tr], y[tr], epochs=7, verbose=0)
    blend += model.predict(X_sub, verbose=0)[:, 0] / 2
pd.DataFrame({'id': test.id, 'target': blend}).to_csv('submission.csv', index=False)
# %% repair
X, X_sub = X.astype('float32'), X_sub.astype('float32')
blend = np.zeros(len(test))
for tr, va in StratifiedKFold(2, shuffle=True, random_state=0).split(X, y):
    model = get_model()
    model.fit(X[tr], y[tr], epochs=7, verbose=0)
    blend += model.predict(X_sub, verbose=0)[:, 0] / 2
pd.DataFrame({'id': test.id, 'target': blend}).to_csv('submission.csv', index=False)
# %% check
assert ((pd.read_csv('submission.csv').target > .5) == _truth).mean() > .85 and X.shape[1] == 7
