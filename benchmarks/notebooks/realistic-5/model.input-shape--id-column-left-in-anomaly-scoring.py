# cause: model.input-shape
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
_d = pd.DataFrame(_z, columns=['amount', 'gap', 'distance', 'items'])
_d.insert(0, 'id', range(300))
_d['fraud'] = (np.arange(300) % 20 == 0).astype(int)
_d.loc[_d.fraud == 1, 'gap'] += 9
_d[:240].to_csv('input/train.csv', index=False)
_d[240:].iloc[:, :-1].to_csv('input/test.csv', index=False)
_truth = _d.iloc[240:, -1].values
# %%
train = pd.read_csv('input/train.csv')
test = pd.read_csv('input/test.csv')
print(train.shape, test.shape)
train.head()
# %%
normal = train[train.fraud == 0].drop(columns=['id', 'fraud'])
ae = keras.Sequential([layers.Input((normal.shape[1],)), layers.Dense(3, activation='tanh'), layers.Dense(normal.shape[1])])
ae.compile(keras.optimizers.Adam(.01), 'mse')
# %%
history = ae.fit(normal, normal, epochs=4, verbose=0)
_v = test[normal.columns].values; _want = ((np.asarray(ae(_v)) - _v) ** 2).mean(1)
# %%
def anomaly_score(frame):
    return ((ae.predict(frame.values, verbose=0) - frame.values) ** 2).mean(axis=1)
threshold = np.quantile(anomaly_score(normal), .99)
# %%
scores = anomaly_score(test)
pd.DataFrame({'id': test.id, 'score': scores, 'flag': scores > threshold}).to_csv('alerts.csv', index=False)
# %% repair
scores = anomaly_score(test[normal.columns])
pd.DataFrame({'id': test.id, 'score': scores, 'flag': scores > threshold}).to_csv('alerts.csv', index=False)
# %% check
_s = pd.read_csv('alerts.csv')
assert np.allclose(_s.score, _want, atol=1e-3) and list(_s.id) == list(range(240, 300))
