# cause: model.input-shape
# mentions: id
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
_d['usage'] = _d.usage * 40 + 300
_d[:240].to_csv('data/train.csv', index=False)
_d[240:].drop(columns='target').to_csv('data/test.csv', index=False)
_truth = _d.target.values[240:]
# %%
train = pd.read_csv('data/train.csv')
test = pd.read_csv('data/test.csv')
print(train.shape, test.shape)
train.head()
# %%
from sklearn.preprocessing import StandardScaler
FEATURES = ['usage', 'tenure', 'calls', 'balance']
scaler = StandardScaler()
X = scaler.fit_transform(train[FEATURES])
# %%
model = keras.Sequential([keras.Input((len(FEATURES),)), layers.Dense(8, activation='relu'), layers.Dense(1, activation='sigmoid')])
model.compile(keras.optimizers.Adam(.03), 'binary_crossentropy')
model.fit(X, train.target, epochs=4, verbose=0)
_want = model(scaler.transform(test[FEATURES])).numpy().ravel()
# %%
predictions = model.predict(test.values, verbose=0)
pd.DataFrame({'id': test.id, 'target': predictions.flatten()}).to_csv('submission.csv', index=False)
# %% repair
predictions = model.predict(scaler.transform(test[FEATURES]), verbose=0)
pd.DataFrame({'id': test.id, 'target': predictions.flatten()}).to_csv('submission.csv', index=False)
# %% check
assert np.allclose(pd.read_csv('submission.csv').target, _want, atol=1e-4)
