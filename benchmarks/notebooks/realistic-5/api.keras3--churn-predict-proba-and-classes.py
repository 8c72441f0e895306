# cause: api.keras3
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
_d = pd.DataFrame(_z, columns=['tenure', 'monthly', 'calls', 'usage'])
_d.insert(0, 'id', range(300))
_d['churn'] = (_z[:, 1] - _z[:, 0] > 0).astype(int)
_d[:240].to_csv('input/train.csv', index=False)
_d[240:].iloc[:, :-1].to_csv('input/test.csv', index=False)
_truth = _d.iloc[240:, -1].values
# %%
train = pd.read_csv('input/train.csv')
test = pd.read_csv('input/test.csv')
print(train.shape, test.shape)
train.head()
# %%
FEATURES = ['tenure', 'monthly', 'calls', 'usage']
X, y, X_test = train[FEATURES].values, train.churn.values, test[FEATURES].values
# %%
clf = keras.Sequential()
clf.add(layers.Dense(12, activation='relu', input_dim=4))
clf.add(layers.Dense(1, activation='sigmoid'))
clf.compile(keras.optimizers.Adam(.03), 'binary_crossentropy', metrics=['accuracy'])
# %%
history = clf.fit(X, y, epochs=6, verbose=0)
_p = clf.predict(X_test, verbose=0).ravel()
# %%
out = pd.DataFrame({'id': test.id})
out['risk'] = clf.predict_proba(X_test)[:, 0]
out['churn'] = clf.predict_classes(X_test).ravel()
out.to_csv('call_list.csv', index=False)
# %% repair
out = pd.DataFrame({'id': test.id})
out['risk'] = clf.predict(X_test)[:, 0]
out['churn'] = (clf.predict(X_test) > .5).astype('int32').ravel()
out.to_csv('call_list.csv', index=False)
# %% check
_s = pd.read_csv('call_list.csv')
assert np.allclose(_s.risk, _p, atol=1e-4) and (_s.churn == (_p > .5)).all()
