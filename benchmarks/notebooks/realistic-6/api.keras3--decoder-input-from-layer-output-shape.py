# cause: api.keras3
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
flat = images.reshape(96, -1) / 255.
# %%
inp = keras.Input((144,))
code = layers.Dense(4, activation='tanh', name='code')(inp)
ae = keras.Model(inp, layers.Dense(144, activation='sigmoid', name='out')(code))
ae.compile('adam', 'mse')
ae.fit(flat, flat, epochs=2, verbose=0)
_want = ae(flat).numpy()
# %%
encoder = keras.Model(inp, code)
latent_dim = ae.get_layer('code').output_shape[-1]
z_in = keras.Input(shape=latent_dim)
decoder = keras.Model(z_in, ae.get_layer('out')(z_in))
decoded = decoder.predict(encoder.predict(flat)).reshape(-1, 12, 12)
# %% repair
encoder = keras.Model(inp, code)
latent_dim = ae.get_layer('code').output.shape[-1]
z_in = keras.Input(shape=(latent_dim,))
decoder = keras.Model(z_in, ae.get_layer('out')(z_in))
decoded = decoder.predict(encoder.predict(flat)).reshape(-1, 12, 12)
# %% check
assert np.allclose(decoded.reshape(96, -1), _want, atol=1e-5)
