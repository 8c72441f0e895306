# cause: model.label-out-of-range
# mentions: 6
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
_d['target'] = np.digitize(_d.tenure, [-1, -.45, 0, .45, 1]) + 3
_d[:240].to_csv('data/train.csv', index=False)
_d[240:].drop(columns='target').to_csv('data/test.csv', index=False)
_truth = _d.target.values[240:]
# %%
train = pd.read_csv('data/train.csv')
test = pd.read_csv('data/test.csv')
print(train.shape, test.shape)
train.head()
# %%
params = {'hidden': 16, 'lr': .05, 'epochs': 12, 'n_classes': train.target.nunique()}
X, y, X_test = train.iloc[:, 1:-1].values, train.target.values, test.iloc[:, 1:].values
sorted(train.target.unique())
# %%
def fit_model(X, y, p):
    m = keras.Sequential([keras.Input((X.shape[1],)), layers.Dense(p['hidden'], activation='relu'), layers.Dense(p['n_classes'], activation='softmax')])
    m.compile(keras.optimizers.Adam(p['lr']), 'sparse_categorical_crossentropy')
    m.fit(X, y, epochs=p['epochs'], verbose=0)
    return m
# %%
model = fit_model(X, y, params)
submission = pd.DataFrame({'id': test.id, 'quality': model.predict(X_test, verbose=0).argmax(1)})
submission.to_csv('submission.csv', index=False)
# %% repair
model = fit_model(X, y - 3, params)
submission = pd.DataFrame({'id': test.id, 'quality': model.predict(X_test, verbose=0).argmax(1) + 3})
submission.to_csv('submission.csv', index=False)
# %% check
assert (pd.read_csv('submission.csv').quality == _truth).mean() > .6
