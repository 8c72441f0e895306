# cause: model.dtype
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
# stands in for the data set: three kinds of 12x12 grey pictures
_r = np.random.default_rng(3)
_y = _r.permutation(np.arange(180) % 3)
_x = _r.integers(0, 60, (180, 12, 12))
for _i, _k in enumerate(_y):
    _x[_i, 4 * _k:4 * _k + 4] += 180
np.savez('scans.npz', x=_x.astype('uint8'), y=_y)
# %%
raw = np.load('scans.npz')
x_train, y_train, x_test, y_test = raw['x'][:144], raw['y'][:144], raw['x'][144:], raw['y'][144:]
print(x_train.shape, np.bincount(y_train))
# %%
clean = x_train.reshape(-1, 144) / 255
noisy = clean + np.random.normal(0, .2, clean.shape)
ds = tf.data.Dataset.from_tensor_slices((noisy, clean)).batch(16)
# %%
denoiser = keras.Sequential([layers.Input((144,)), layers.Dense(12, activation='tanh'), layers.Dense(144, activation='sigmoid')])
opt = keras.optimizers.Adam(.02)
# %%
@tf.function
def step(x, target):
    with tf.GradientTape() as tape:
        loss = tf.reduce_mean(tf.square(denoiser(x, training=True) - target))
    opt.apply_gradients(zip(tape.gradient(loss, denoiser.trainable_weights), denoiser.trainable_weights))
    return loss
# %%
losses = [np.mean([step(x, t) for x, t in ds]) for epoch in range(6)]
held_out = x_test.reshape(-1, 144) / 255
restored = denoiser(held_out + np.random.normal(0, .2, held_out.shape)).numpy()
psnr = -10 * np.log10(np.mean((restored - held_out) ** 2))
# %% repair
ds = ds.map(lambda x, t: (tf.cast(x, tf.float32), tf.cast(t, tf.float32)))
step = tf.function(step.python_function)
losses = [np.mean([step(x, t) for x, t in ds]) for epoch in range(6)]
held_out = x_test.reshape(-1, 144) / 255
restored = denoiser(held_out + np.random.normal(0, .2, held_out.shape)).numpy()
psnr = -10 * np.log10(np.mean((restored - held_out) ** 2))
# %% check
assert len(losses) == 6 and losses[-1] < losses[0] and psnr > 15 and restored.shape == (36, 144)
