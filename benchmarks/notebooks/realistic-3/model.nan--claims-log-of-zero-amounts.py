# cause: model.nan
# mentions: prior_claims
# %%
import os, gc, glob, json, math, random, warnings
warnings.filterwarnings('ignore')
import numpy as np
import pandas as pd
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers
print(tf.__version__)
# %%
SEED = 42
keras.utils.set_random_seed(SEED)
# %%
# stands in for the input data
_r = np.random.default_rng(36)
claims = pd.DataFrame({'age': _r.integers(18, 80, 120), 'premium': _r.lognormal(6, .5, 120), 'prior_claims': _r.poisson(1.2, 120)})
claims['cost'] = claims.premium / 400 + claims.prior_claims * .5
# %%
SKEWED = ['premium', 'prior_claims']
def engineer(frame):
    out = frame.drop(columns='cost').astype(float)
    out[SKEWED] = np.log(out[SKEWED])
    out['age'] /= 50
    return out
train, valid = claims[:90], claims[90:]
X_train, X_valid = engineer(train), engineer(valid)
# %%
from sklearn.metrics import mean_absolute_error
def train_one(seed):
    keras.utils.set_random_seed(seed)
    m = keras.Sequential([layers.Input((3,)), layers.Dense(8, activation='elu'), layers.Dense(1)])
    m.compile(keras.optimizers.Adam(.02), 'mse')
    m.fit(X_train.values, train.cost.values, epochs=4, batch_size=16, verbose=0)
    return m.predict(X_valid.values, verbose=0).ravel()
# %%
blend = np.mean([train_one(s) for s in (0, 1)], axis=0)
mae = mean_absolute_error(valid.cost, blend)
# %% repair
SKEWED = ['premium', 'prior_claims']
def engineer(frame):
    out = frame.drop(columns='cost').astype(float)
    out[SKEWED] = np.log1p(out[SKEWED])
    out['age'] /= 50
    return out
train, valid = claims[:90], claims[90:]
X_train, X_valid = engineer(train), engineer(valid)
blend = np.mean([train_one(s) for s in (0, 1)], axis=0)
mae = mean_absolute_error(valid.cost, blend)
# %% check
assert len(blend) == 30 and np.isfinite(blend).all() and mae < 3 and np.std(blend) > 0 and len(X_train) == 90
