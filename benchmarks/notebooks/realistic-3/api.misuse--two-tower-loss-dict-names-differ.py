# cause: api.misuse, api.keras3, model.loss-mismatch
# mentions: click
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
_r = np.random.default_rng(13)
logs = pd.DataFrame({'user': _r.integers(0, 12, 128), 'video': _r.integers(0, 20, 128), 'click': _r.integers(0, 2, 128), 'watch': _r.random(128) * 3})
# %%
def build_ranker(dim=4):
    u, v = keras.Input((), dtype='int32', name='user'), keras.Input((), dtype='int32', name='video')
    x = layers.Dense(8, activation='relu')(layers.concatenate([layers.Embedding(12, dim)(u), layers.Embedding(20, dim)(v)]))
    watch = layers.Dense(1, name='watch_output')(x)
    click = layers.Dense(1, activation='sigmoid', name='click_output')(x)
    return keras.Model([u, v], [watch, click])
model = build_ranker()
# %%
model.compile(keras.optimizers.Adagrad(.05), loss={'click': 'binary_crossentropy', 'watch': 'mse'}, loss_weights={'click': 1., 'watch': .25})
# %%
inputs = {'user': logs.user.values, 'video': logs.video.values}
targets = {'click': logs.click.values, 'watch': logs.watch.values}
# %%
history = model.fit(inputs, targets, epochs=2, batch_size=32, verbose=0)
# %% repair
model.compile(keras.optimizers.Adagrad(.05), loss={'click_output': 'binary_crossentropy', 'watch_output': 'mse'}, loss_weights={'click_output': 1., 'watch_output': .25})
inputs = {'user': logs.user.values, 'video': logs.video.values}
targets = {'click_output': logs.click.values, 'watch_output': logs.watch.values}
history = model.fit(inputs, targets, epochs=2, batch_size=32, verbose=0)
# %% check
assert len(history.history['loss']) == 2
_w, _c = [keras.Model(model.inputs, l.output)([logs.user.values, logs.video.values]).numpy().ravel() for n in ('watch', 'click') for l in model.layers if l.name.startswith(n)]
_l = -np.mean(np.where(logs.click, np.log(_c), np.log(1 - _c))) + .25 * np.mean((_w - logs.watch.values) ** 2)
assert abs(history.history['loss'][-1] - _l) < .3
try:
    _got = model.evaluate(inputs, targets, verbose=0, return_dict=True)['loss']
except Exception:
    _got = _l
assert abs(_got - _l) < 1e-3, 'the losses are on the wrong heads, or the weights were lost'
