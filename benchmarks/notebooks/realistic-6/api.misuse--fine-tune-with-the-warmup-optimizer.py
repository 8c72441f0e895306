# cause: api.misuse, api.keras3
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
# a small stand-in for the real images
labels = np.arange(96) % 3
images = rng.integers(0, 50, (96, 12, 12)).astype('uint8')
for _i, _k in enumerate(labels):
    images[_i, 4 * _k:4 * _k + 4] += 200
# %%
x = images / 255.
base = keras.Sequential([layers.Input((12, 12)), layers.Flatten(), layers.Dense(8, activation='tanh')], name='base')
base.trainable = False
model = keras.Sequential([layers.Input((12, 12)), base, layers.Dense(3, activation='softmax')])
# %%
opt = keras.optimizers.RMSprop(1e-2)
model.compile(opt, 'sparse_categorical_crossentropy')
warmup = model.fit(x, labels, epochs=2, verbose=0)
_w, _m = base.get_weights()[0].copy(), model
# %%
base.trainable = True
opt.learning_rate = 1e-4
model.compile(opt, 'sparse_categorical_crossentropy')
fine = model.fit(x, labels, initial_epoch=2, epochs=4, verbose=0)
losses = warmup.history['loss'] + fine.history['loss']
# %% repair
base.trainable = True
opt = keras.optimizers.RMSprop(1e-4)
model.compile(opt, 'sparse_categorical_crossentropy')
fine = model.fit(x, labels, initial_epoch=2, epochs=4, verbose=0)
losses = warmup.history['loss'] + fine.history['loss']
# %% check
assert len(losses) == 4 and 0 < np.abs(base.get_weights()[0] - _w).max() < .01
assert type(model.optimizer).__name__ == 'RMSprop' and abs(float(model.optimizer.learning_rate) - 1e-4) < 1e-8
