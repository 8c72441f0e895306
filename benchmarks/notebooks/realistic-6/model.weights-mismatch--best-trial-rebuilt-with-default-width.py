# cause: model.weights-mismatch
# %%
import os, glob, json, warnings
import numpy as np, pandas as pd
import tensorflow as tf
import keras
from keras import layers
warnings.filterwarnings('ignore')
print(tf.__version__)
# %%
keras.utils.set_random_seed(2024)
rng = np.random.default_rng(0)
# %%
# stands in for the competition's files
_d = pd.DataFrame(rng.normal(size=(200, 5)), columns=['f0', 'f1', 'f2', 'f3', 'f4'])
_d.insert(0, 'id', range(200))
_d['target'] = 3 * _d.f0 - 2 * _d.f1 + 10
_d[:160].to_csv('train.csv', index=False)
_d[160:].drop(columns='target').to_csv('test.csv', index=False)
# %%
train, test = pd.read_csv('train.csv'), pd.read_csv('test.csv')
FEATURES = [c for c in test.columns if c != 'id']
train.head()
# %%
X, X_test = train[FEATURES].values.astype('float32'), test[FEATURES].values.astype('float32')
y = train['target'].values
# %%
def build(units=32):
    m = keras.Sequential([layers.Input((5,)), layers.Dense(units, activation='relu'), layers.Dense(1)])
    m.compile(keras.optimizers.Adam(.03), 'mse')
    return m
# %%
results, _p = {}, {}
for units in (4, 12):
    m = build(units)
    results[units] = m.fit(X, y, validation_split=.2, epochs=2, verbose=0).history['val_loss'][-1]
    m.save_weights(f'trial_{units}.weights.h5')
    _p[units] = m(X_test).numpy().ravel()
best_units = min(results, key=results.get)
# %%
final = build()
final.load_weights(f'trial_{best_units}.weights.h5')
pd.DataFrame({'id': test['id'], 'target': final.predict(X_test).ravel()}).to_csv('submission.csv', index=False)
# %% repair
final = build(best_units)
final.load_weights(f'trial_{best_units}.weights.h5')
pd.DataFrame({'id': test['id'], 'target': final.predict(X_test).ravel()}).to_csv('submission.csv', index=False)
# %% check
assert np.allclose(pd.read_csv('submission.csv').target, _p[best_units], atol=1e-4)
