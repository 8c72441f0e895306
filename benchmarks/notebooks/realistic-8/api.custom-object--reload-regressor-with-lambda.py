# cause: api.custom-object, api.keras3
# mentions: Lambda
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
_d['target'] = 3 * _d.tenure - _d.calls
_d[:240].to_csv('data/train.csv', index=False)
_d[240:].drop(columns='target').to_csv('data/test.csv', index=False)
_truth = _d.target.values[240:]
# %%
train = pd.read_csv('data/train.csv')
test = pd.read_csv('data/test.csv')
print(train.shape, test.shape)
train.head()
# %%
X = train.drop(columns=['id', 'target']).values
def train_and_save(path):
    net = keras.Sequential([keras.Input((4,)), layers.Dense(8, activation='relu'), layers.Dense(1), layers.Lambda(lambda v: v * 3.0)])
    net.compile(optimizer=keras.optimizers.Adam(.03), loss='mse', metrics=['mae'])
    net.fit(X, train.target, epochs=3, verbose=0)
    net.save(path)
    return net.evaluate(X, train.target, verbose=0)
_want = train_and_save('spend_model.keras')
# %%
from tensorflow.keras.models import load_model
model = load_model('spend_model.keras')
mse, mae = model.evaluate(X, train.target, verbose=0)
test['spend'] = model.predict(test.drop(columns='id').values, verbose=0)
# %% repair
from tensorflow.keras.models import load_model
model = load_model('spend_model.keras', safe_mode=False)
mse, mae = model.evaluate(X, train.target, verbose=0)
test['spend'] = model.predict(test.drop(columns='id').values, verbose=0)
# %% check
assert np.allclose([mse, mae], _want, rtol=1e-4) and test.spend.notna().all()
