# cause: model.op-shape, model.loss-mismatch
# %%
import os, glob, json, random
import numpy as np
import pandas as pd
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers
# %%
SEED = 7
keras.utils.set_random_seed(SEED)
rng = np.random.default_rng(SEED)
# %%
# a small stand-in for the real images
labels = np.arange(96) % 3
images = rng.integers(0, 50, (96, 12, 12)).astype('uint8')
for _i, _k in enumerate(labels):
    images[_i, 4 * _k:4 * _k + 4] += 200
# %%
clean = images[..., None].astype('float32') / 255
noisy = np.clip(clean + rng.normal(0, .2, clean.shape), 0, 1).astype('float32')
# %%
ae = keras.Sequential([
    layers.Input((12, 12, 1)),
    layers.Conv2D(4, 3, activation='relu', padding='same'),
    layers.MaxPooling2D(2),
    layers.Conv2D(4, 3, activation='relu'),
    layers.UpSampling2D(2),
    layers.Conv2D(1, 3, activation='sigmoid', padding='same')])
ae.compile('adam', 'mse')
# %%
history = ae.fit(noisy, clean, epochs=2, verbose=0)
restored = ae.predict(noisy)
psnr = float(tf.reduce_mean(tf.image.psnr(clean, restored, 1.)))
# %% repair
ae = keras.Sequential([
    layers.Input((12, 12, 1)),
    layers.Conv2D(4, 3, activation='relu', padding='same'),
    layers.MaxPooling2D(2),
    layers.Conv2D(4, 3, activation='relu', padding='same'),
    layers.UpSampling2D(2),
    layers.Conv2D(1, 3, activation='sigmoid', padding='same')])
ae.compile('adam', 'mse')
history = ae.fit(noisy, clean, epochs=2, verbose=0)
restored = ae.predict(noisy)
psnr = float(tf.reduce_mean(tf.image.psnr(clean, restored, 1.)))
# %% check
assert restored.shape == (96, 12, 12, 1) and np.isfinite(psnr) and len(history.history['loss']) == 2
