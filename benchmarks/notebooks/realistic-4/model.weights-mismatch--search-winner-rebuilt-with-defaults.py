# cause: model.weights-mismatch
# %%
import os, gc, glob, json, math, random, warnings
warnings.filterwarnings('ignore')
import numpy as np
import pandas as pd
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers
from sklearn.model_selection import train_test_split, KFold, StratifiedKFold
print(tf.__version__)
# %%
SEED = 7
keras.utils.set_random_seed(SEED)
# %%
# stands in for the competition's input folder
os.makedirs('data', exist_ok=True)
_r = np.random.default_rng(3)
_d = pd.DataFrame(_r.normal(size=(260, 4)).round(3), columns='power mass drag gears'.split())
_z = _d.iloc[:, 0] + _d.iloc[:, 1]
_d.insert(0, 'id', range(5000, 5260))
_d['mpg'] = -2 * _z
_d[:200].to_csv('data/train.csv', index=False)
_d[200:].drop(columns='mpg').to_csv('data/test.csv', index=False)
_truth = _d[200:]['mpg'].values
# %%
train = pd.read_csv('data/train.csv')
test = pd.read_csv('data/test.csv')
print(train.shape, test.shape)
train.head()
# %%
X, y, Xt = train.values[:, 1:5], train.mpg.values, test.values[:, 1:]
def create_model(units=8, act='relu'):
    m = keras.Sequential([layers.Input((4,)), layers.Dense(units, activation=act), layers.Dense(1)])
    m.compile(keras.optimizers.Adam(.02), 'mse')
    return m
# %%
best_loss, best_params = np.inf, None
for params in [dict(units=12, act='tanh'), dict(units=20, act='elu')]:
    m = create_model(**params)
    val = m.fit(X, y, validation_split=.2, epochs=2, verbose=0).history['val_loss'][-1]
    if val < best_loss:
        best_loss, best_params = val, params
        m.save_weights('best.weights.h5')
        _want = np.array(m(Xt)).ravel()
print(best_params)
# %%
final = create_model()
final.load_weights('best.weights.h5')
pred = final.predict(Xt, verbose=0).ravel()
# %% repair
final = create_model(**best_params)
final.load_weights('best.weights.h5')
pred = final.predict(Xt, verbose=0).ravel()
# %% check
assert np.allclose(pred, _want, atol=1e-4), 'not the model that won the search'
