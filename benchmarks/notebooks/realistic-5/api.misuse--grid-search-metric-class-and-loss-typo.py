# cause: api.misuse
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
_d = pd.DataFrame(_z, columns=['rooms', 'area', 'floor', 'built'])
_d.insert(0, 'id', range(300))
_d['rent'] = _z[:, 0] + 2 * _z[:, 1]
_d[:240].to_csv('input/train.csv', index=False)
_d[240:].iloc[:, :-1].to_csv('input/test.csv', index=False)
_truth = _d.iloc[240:, -1].values
# %%
train = pd.read_csv('input/train.csv')
test = pd.read_csv('input/test.csv')
print(train.shape, test.shape)
train.head()
# %%
from dataclasses import dataclass
@dataclass
class Config:
    units: int = 8
    lr: float = .03
    loss: str = 'mean_square_error'
    epochs: int = 6
X, y = train.iloc[:, 1:5].values, train.rent.values
# %%
def experiment(cfg):
    m = keras.Sequential([layers.Input((4,)), layers.Dense(cfg.units, activation='relu'), layers.Dense(1)])
    m.compile(keras.optimizers.Adam(cfg.lr), cfg.loss, metrics=[keras.metrics.RootMeanSquaredError()])
    m.fit(X[:200], y[:200], epochs=cfg.epochs, verbose=0)
    return m, m.evaluate(X[200:], y[200:], verbose=0, return_dict=True)
# %%
runs = {u: experiment(Config(units=u)) for u in (6, 16)}
best = min(runs, key=lambda u: runs[u][1]['rmse'])
pd.DataFrame({'id': test.id, 'rent': runs[best][0].predict(test.iloc[:, 1:5].values, verbose=0)[:, 0]}).to_csv('submission.csv', index=False)
# %% repair
runs = {u: experiment(Config(units=u, loss='mean_squared_error')) for u in (6, 16)}
best = min(runs, key=lambda u: runs[u][1]['root_mean_squared_error'])
pd.DataFrame({'id': test.id, 'rent': runs[best][0].predict(test.iloc[:, 1:5].values, verbose=0)[:, 0]}).to_csv('submission.csv', index=False)
# %% check
assert sorted(runs) == [6, 16] and np.abs(pd.read_csv('submission.csv').rent - _truth).mean() < .7
_e = {u: np.mean((np.asarray(runs[u][0](X[200:]))[:, 0] - y[200:]) ** 2) for u in runs}
assert best == min(_e, key=_e.get) and abs(runs[best][1]['loss'] - _e[best]) < 1e-3
