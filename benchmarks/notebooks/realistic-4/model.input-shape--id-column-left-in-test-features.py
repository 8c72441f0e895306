# cause: model.input-shape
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
_d = pd.DataFrame(_r.normal(size=(260, 4)).round(3), columns='ph sulfate hardness turbidity'.split())
_z = _d.iloc[:, 0] + _d.iloc[:, 1]
_d.insert(0, 'id', range(5000, 5260))
_d['potable'] = (_z > 0).astype(int)
_d[:200].to_csv('data/train.csv', index=False)
_d[200:].drop(columns='potable').to_csv('data/test.csv', index=False)
_truth = _d[200:]['potable'].values
# %%
train = pd.read_csv('data/train.csv')
test = pd.read_csv('data/test.csv')
print(train.shape, test.shape)
train.head()
# %%
X, y = train.drop(['id', 'potable'], axis=1).to_numpy(), train.potable.to_numpy()
models = []
for a, b in StratifiedKFold(2).split(X, y):
    m = keras.Sequential([layers.Input((X.shape[1],)), layers.Dense(1, activation='sigmoid')])
    m.compile(keras.optimizers.Adam(.1), 'binary_crossentropy')
    m.fit(X[a], y[a], epochs=3, verbose=0)
    models.append(m)
_want = np.mean([m(test.values[:, 1:]) for m in models], 0).ravel()
# %%
blend = sum(m.predict(test.to_numpy(), verbose=0) for m in models) / len(models)
pd.DataFrame({'id': test['id'], 'potable': blend[:, 0]}).to_csv('submission.csv', index=False)
# %% repair
blend = sum(m.predict(test.drop(columns='id').to_numpy(), verbose=0) for m in models) / len(models)
pd.DataFrame({'id': test['id'], 'potable': blend[:, 0]}).to_csv('submission.csv', index=False)
# %% check
_s = pd.read_csv('submission.csv')
assert np.allclose(_s.potable, _want, atol=1e-5) and list(_s.id) == list(range(5200, 5260))
