# cause: api.tf1
# mentions: to_float
# %%
import os, glob, json, math, random
import numpy as np
import pandas as pd
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers
keras.utils.set_random_seed(42)
print(tf.__version__)
# %%
# stands in for the policy table
_r = np.random.default_rng(0)
_x = _r.normal(size=(240, 3))
policies = pd.DataFrame(_x, columns=['age', 'power', 'density']).assign(claims=_r.poisson(np.exp(.7 * _x[:, 0] + .3)))
# %%
X = policies[['age', 'power', 'density']].values.astype('float32')
y = policies[['claims']].values
policies.claims.value_counts().sort_index()
# %%
def poisson_nll(y_true, y_pred):
    y_true = tf.to_float(y_true)
    return tf.reduce_mean(y_pred - y_true * tf.log(y_pred + 1e-7) + tf.lgamma(y_true + 1.))
# %%
model = keras.Sequential([keras.Input((3,)), layers.Dense(1, activation='exponential', kernel_initializer='zeros')])
model.compile(optimizer=keras.optimizers.Adam(0.05), loss=poisson_nll)
# %%
history = model.fit(X, y, epochs=6, batch_size=40, verbose=0)
coef = pd.Series(model.get_weights()[0].ravel(), ['age', 'power', 'density'])
coef
# %% repair
def poisson_nll(y_true, y_pred):
    y_true = tf.cast(y_true, tf.float32)
    return tf.reduce_mean(y_pred - y_true * tf.math.log(y_pred + 1e-7) + tf.math.lgamma(y_true + 1.))
model = keras.Sequential([keras.Input((3,)), layers.Dense(1, activation='exponential', kernel_initializer='zeros')])
model.compile(optimizer=keras.optimizers.Adam(0.05), loss=poisson_nll)
history = model.fit(X, y, epochs=6, batch_size=40, verbose=0)
coef = pd.Series(model.get_weights()[0].ravel(), ['age', 'power', 'density'])
coef
# %% check
from scipy.stats import poisson as _po
assert len(history.history['loss']) == 6 and abs(coef['age'] - .7) < .3
assert np.isclose(model.evaluate(X, y, verbose=0, batch_size=240), -_po.logpmf(y, model(X).numpy()).mean(), atol=1e-3)
