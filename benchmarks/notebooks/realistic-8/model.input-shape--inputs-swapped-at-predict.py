# cause: model.input-shape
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
_d[:240].to_csv('data/train.csv', index=False)
_d[240:].drop(columns='target').to_csv('data/test.csv', index=False)
_truth = _d.target.values[240:]
# %%
train = pd.read_csv('data/train.csv')
test = pd.read_csv('data/test.csv')
print(train.shape, test.shape)
train.head()
# %%
USAGE, ACCOUNT = ['usage', 'calls', 'balance'], ['tenure']
a, b = keras.Input((3,), name='usage'), keras.Input((1,), name='account')
h = layers.Concatenate()([layers.Dense(4, activation='relu')(a), layers.Dense(2)(b)])
model = keras.Model([a, b], [layers.Dense(1, activation='sigmoid', name='churn')(h), layers.Dense(1, name='spend')(h)])
model.compile('adam', ['binary_crossentropy', 'mse'])
model.fit([train[USAGE].values, train[ACCOUNT].values], [train.target.values, train.usage.values * 2], epochs=2, verbose=0)
_want = model([test[USAGE].values, test[ACCOUNT].values])[0].numpy().ravel()
# %%
churn, spend = model.predict([test[ACCOUNT].values, test[USAGE].values], verbose=0)
test.assign(target=churn.ravel())[['id', 'target']].to_csv('submission.csv', index=False)
# %% repair
churn, spend = model.predict([test[USAGE].values, test[ACCOUNT].values], verbose=0)
test.assign(target=churn.ravel())[['id', 'target']].to_csv('submission.csv', index=False)
# %% check
assert np.allclose(pd.read_csv('submission.csv').target, _want, atol=1e-5)
