# cause: api.keras3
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
np.savez('textures.npz', x=_x.astype('uint8'), y=_y)
# %%
raw = np.load('textures.npz')
x_train, y_train, x_test, y_test = raw['x'][:144], raw['y'][:144], raw['x'][144:], raw['y'][144:]
print(x_train.shape, np.bincount(y_train))
# %%
x_train, x_test = x_train[..., None] / 255., x_test[..., None] / 255.
# %%
inp = layers.Input((12, 12, 1))
x = layers.Conv2D(4, 3, strides=2, padding='same', activation='relu', name='last_conv')(inp)
code = layers.Dense(5)(layers.Flatten()(x))
encoder = keras.Model(inp, code)
# %%
def mirror(encoder):
    shape = encoder.get_layer('last_conv').output_shape[1:]
    z = layers.Input(encoder.output_shape[1:])
    x = layers.Reshape(shape)(layers.Dense(np.prod(shape), activation='relu')(z))
    return keras.Model(z, layers.Conv2DTranspose(1, 3, strides=2, padding='same', activation='sigmoid')(x))
# %%
decoder = mirror(encoder)
autoencoder = keras.Model(inp, decoder(code))
autoencoder.compile(keras.optimizers.Adam(.02), 'mse')
history = autoencoder.fit(x_train, x_train, epochs=4, batch_size=16, verbose=0)
restored = decoder.predict(encoder.predict(x_test, verbose=0), verbose=0)
# %% repair
def mirror(encoder):
    shape = encoder.get_layer('last_conv').output.shape[1:]
    z = layers.Input(encoder.output_shape[1:])
    x = layers.Reshape(shape)(layers.Dense(int(np.prod(shape)), activation='relu')(z))
    return keras.Model(z, layers.Conv2DTranspose(1, 3, strides=2, padding='same', activation='sigmoid')(x))
decoder = mirror(encoder)
autoencoder = keras.Model(inp, decoder(code))
autoencoder.compile(keras.optimizers.Adam(.02), 'mse')
history = autoencoder.fit(x_train, x_train, epochs=4, batch_size=16, verbose=0)
restored = decoder.predict(encoder.predict(x_test, verbose=0), verbose=0)
# %% check
assert restored.shape == (36, 12, 12, 1) and len(history.history['loss']) == 4 and np.mean((restored - x_test) ** 2) < .08
