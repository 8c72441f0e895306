# cause: data.not-numeric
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
_d = pd.DataFrame(_z, columns=['engine', 'age', 'owners', 'mileage'])
_d.insert(0, 'id', range(300))
_d['mileage'] = [f'{int(60000 + 15000 * v):,}' for v in _z[:, 3]]
_d['price'] = 8 - 2 * _z[:, 3] + .3 * _z[:, 0]
_d[:240].to_csv('input/train.csv', index=False)
_d[240:].iloc[:, :-1].to_csv('input/test.csv', index=False)
_truth = _d.iloc[240:, -1].values
# %%
train = pd.read_csv('input/train.csv')
test = pd.read_csv('input/test.csv')
print(train.shape, test.shape)
train.head()
# %%
FEATURES = ['engine', 'age', 'owners', 'mileage']
X, y, X_test = train[FEATURES], train.price, test[FEATURES]
# %%
def build(norm):
    m = keras.Sequential([layers.Input((len(FEATURES),)), norm, layers.Dense(1)])
    m.compile(keras.optimizers.SGD(.05), 'mse')
    return m
# %%
norm = layers.Normalization()
norm.adapt(X.to_numpy())
model = build(norm)
history = model.fit(X.to_numpy(), y.to_numpy(), epochs=8, verbose=0)
pd.DataFrame({'id': test.id, 'price': model.predict(X_test.to_numpy(), verbose=0)[:, 0]}).to_csv('submission.csv', index=False)
# %% repair
X, X_test = (f.assign(mileage=f.mileage.str.replace(',', '').astype(float)) for f in (X, X_test))
norm = layers.Normalization()
norm.adapt(X.to_numpy())
model = build(norm)
history = model.fit(X.to_numpy(), y.to_numpy(), epochs=8, verbose=0)
pd.DataFrame({'id': test.id, 'price': model.predict(X_test.to_numpy(), verbose=0)[:, 0]}).to_csv('submission.csv', index=False)
# %% check
assert np.abs(pd.read_csv('submission.csv').price - _truth).mean() < .2 and model.input_shape[-1] == 4
