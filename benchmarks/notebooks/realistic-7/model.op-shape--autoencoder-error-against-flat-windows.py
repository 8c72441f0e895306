# cause: model.op-shape, model.loss-mismatch
# mentions: 12
# %%
import os
from pathlib import Path
import numpy as np
import pandas as pd
import tensorflow as tf
import keras
from keras import layers
SEED = 2024
keras.utils.set_random_seed(SEED)
# %%
# stands in for the machine temperature log
_r = np.random.default_rng(0)
temperature = np.sin(np.arange(171) / 4) + _r.normal(0, .05, 171)
temperature[150:153] += 6
# %%
TIME_STEPS = 12
windows = np.lib.stride_tricks.sliding_window_view(temperature, TIME_STEPS).astype('float32')
train_w, test_w = windows[:120], windows[120:]
# %%
class Detector(keras.Model):
    def __init__(self):
        super().__init__()
        self.encoder = keras.Sequential([layers.Reshape((TIME_STEPS, 1)), layers.SimpleRNN(6)])
        self.decoder = keras.Sequential([layers.Dense(TIME_STEPS), layers.Reshape((TIME_STEPS, 1))])
    def call(self, x):
        return self.decoder(self.encoder(x))
autoencoder = Detector()
autoencoder.compile(keras.optimizers.Adam(0.02), 'mae')
history = autoencoder.fit(train_w, train_w[..., None], epochs=5, batch_size=24, verbose=0)
_err = lambda w: np.abs(autoencoder(w).numpy()[..., 0] - w).mean(1)
# %%
def window_error(w):
    return tf.reduce_mean(tf.abs(autoencoder(w) - w), axis=1).numpy()
threshold = window_error(train_w).max()
test_error = window_error(test_w)
anomalies = np.where(test_error > threshold)[0] + 120
print(len(anomalies), 'anomalous windows')
# %% repair
def window_error(w):
    return tf.reduce_mean(tf.abs(autoencoder(w)[..., 0] - w), axis=1).numpy()
threshold = window_error(train_w).max()
test_error = window_error(test_w)
anomalies = np.where(test_error > threshold)[0] + 120
print(len(anomalies), 'anomalous windows')
# %% check
assert np.size(test_error) == 40 and np.allclose(np.ravel(test_error), _err(test_w), atol=1e-4)
assert np.isclose(threshold, _err(train_w).max(), atol=1e-4) and 145 in anomalies
