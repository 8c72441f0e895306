# cause: data.length-mismatch
# mentions: 240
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
_d.loc[[3, 20, 41, 77, 150, 199], 'balance'] = 9999
_d[:240].to_csv('data/train.csv', index=False)
_d[240:].drop(columns='target').to_csv('data/test.csv', index=False)
_truth = _d.target.values[240:]
# %%
train = pd.read_csv('data/train.csv')
test = pd.read_csv('data/test.csv')
print(train.shape, test.shape)
train.head()
# %%
labels = train.pop('target')
features = train.drop(columns='id')
features.describe()
# %%
# 9999 is a sentinel from the export, drop those customers
features = features[features.balance < 100]
# %%
def build():
    inp = keras.Input((features.shape[1],))
    m = keras.Model(inp, layers.Dense(1, activation='sigmoid')(layers.Dense(8, activation='relu')(inp)))
    m.compile(keras.optimizers.Adam(.04), 'binary_crossentropy')
    return m
model = build()
# %%
model.fit(features.values, labels.values, epochs=6, verbose=0)
test['target'] = (model.predict(test[features.columns].values, verbose=0) > .5).astype(int)
test[['id', 'target']].to_csv('submission.csv', index=False)
# %% repair
labels = labels.loc[features.index]
model.fit(features.values, labels.values, epochs=6, verbose=0)
test['target'] = (model.predict(test[features.columns].values, verbose=0) > .5).astype(int)
test[['id', 'target']].to_csv('submission.csv', index=False)
# %% check
assert len(features) == 234 and (pd.read_csv('submission.csv').target == _truth).mean() > .88
