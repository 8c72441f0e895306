# cause: api.keras3, api.misuse
# %%
# This Python 3 environment comes with many helpful analytics libraries installed
import numpy as np # linear algebra
import pandas as pd # data processing, CSV file I/O (e.g. pd.read_csv)
import os, gc, glob, json, math, random
# %%
import tensorflow as tf
import keras
from keras import layers
try:
    import matplotlib.pyplot as plt
except ImportError:
    plt = None
print('Num GPUs Available:', len(tf.config.list_physical_devices('GPU')))
# %%
def set_seed(seed):
    random.seed(seed)
    np.random.seed(seed)
    keras.utils.set_random_seed(seed)
SEED = 2024
set_seed(SEED)
# %%
# stands in for the input data
_r = np.random.default_rng(9)
scada = pd.DataFrame(_r.normal(size=(120, 5)), columns=['speed', 'dir_sin', 'dir_cos', 'temp', 'pitch'])
scada['power'] = scada.speed * 2 + _r.normal(0, .1, 120)
# %%
FEATS = list(scada.columns[:-1])
n_features = len(FEATS)
X, y = scada[FEATS].values, scada.power.values
# %%
def residual(x):
    h = layers.Dense(x.get_shape().as_list()[-1])(x)
    return layers.Add()([x, layers.LeakyReLU(alpha=.1)(h)])
def make_net(depth):
    inp = layers.Input(shape=(n_features))
    x = layers.Dense(8)(inp)
    for _ in range(depth):
        x = residual(x)
    net = keras.Model(inp, layers.Dense(1)(x))
    net.compile('adam', 'mae')
    return net
# %%
results = {}
for depth in [1, 2]:
    net = make_net(depth)
    results[depth] = net.fit(X, y, epochs=1, verbose=0).history['loss'][-1]
widths = [l.output_shape[-1] for l in net.layers if isinstance(l, layers.Dense)]
print(results, widths)
# %% repair
def residual(x):
    h = layers.Dense(x.shape[-1])(x)
    return layers.Add()([x, layers.LeakyReLU(alpha=.1)(h)])
def make_net(depth):
    inp = layers.Input(shape=(n_features,))
    x = layers.Dense(8)(inp)
    for _ in range(depth):
        x = residual(x)
    net = keras.Model(inp, layers.Dense(1)(x))
    net.compile('adam', 'mae')
    return net
results = {}
for depth in [1, 2]:
    net = make_net(depth)
    results[depth] = net.fit(X, y, epochs=1, verbose=0).history['loss'][-1]
widths = [l.output.shape[-1] for l in net.layers if isinstance(l, layers.Dense)]
print(results, widths)
# %% check
assert sorted(results) == [1, 2] and widths == [8, 8, 8, 1] and net.input_shape == (None, 5)
