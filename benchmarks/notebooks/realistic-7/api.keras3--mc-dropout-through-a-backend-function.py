# cause: api.keras3
# mentions: function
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
# stands in for the concrete strength table
_r = np.random.default_rng(0)
_d = pd.DataFrame(_r.normal(size=(200, 4)), columns=['cement', 'slag', 'water', 'age'])
_d.assign(strength=2 * _d.cement - _d.water + _r.normal(0, .1, 200)).to_csv('concrete.csv', index=False)
# %%
data = pd.read_csv('concrete.csv').astype('float32')
X, y = data.drop(columns='strength').values, data.strength.values
X_train, X_test, y_train, y_test = X[:160], X[160:], y[:160], y[160:]
# %%
inp = keras.Input(shape=(4,))
h = layers.Dense(32, activation='relu')(inp)
h = layers.Dropout(0.2)(h)
model = keras.Model(inp, layers.Dense(1)(h))
model.compile(keras.optimizers.Adam(0.02), 'mse')
model.fit(X_train, y_train, epochs=6, verbose=0)
_w = model.get_weights()
# %%
import tensorflow.keras.backend as K
# learning phase 1 keeps dropout switched on (Gal & Ghahramani)
f = K.function([model.input, K.learning_phase()], [model.output])
def predict_with_uncertainty(f, x, n_iter=30):
    result = np.stack([f([x, 1])[0] for _ in range(n_iter)])
    return result.mean(axis=0).ravel(), result.std(axis=0).ravel()
mean, std = predict_with_uncertainty(f, X_test)
print('coverage', np.mean(np.abs(mean - y_test) < 2 * std))
# %% repair
import tensorflow.keras.backend as K
# learning phase 1 keeps dropout switched on (Gal & Ghahramani)
f = lambda args: [model(args[0], training=bool(args[1])).numpy()]
def predict_with_uncertainty(f, x, n_iter=30):
    result = np.stack([f([x, 1])[0] for _ in range(n_iter)])
    return result.mean(axis=0).ravel(), result.std(axis=0).ravel()
mean, std = predict_with_uncertainty(f, X_test)
print('coverage', np.mean(np.abs(mean - y_test) < 2 * std))
# %% check
assert mean.shape == std.shape == (40,) and std.min() > 1e-3
assert np.corrcoef(mean, model(X_test).numpy().ravel())[0, 1] > .97
assert all(np.allclose(a, b) for a, b in zip(_w, model.get_weights()))
