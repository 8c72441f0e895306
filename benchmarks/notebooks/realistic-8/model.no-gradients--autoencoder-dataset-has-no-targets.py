# cause: model.no-gradients, api.misuse, model.loss-mismatch
# %%
import os, glob, math, warnings
warnings.filterwarnings('ignore')
import numpy as np
import pandas as pd
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers
from sklearn.model_selection import train_test_split
keras.utils.set_random_seed(42)
print(tf.__version__)
# %%
from sklearn.datasets import load_digits
digits = load_digits()
x_train, x_test, y_train, y_test = train_test_split(digits.images[:400], digits.target[:400], test_size=80, random_state=1)
x_train, x_test = x_train.astype('float32') / 16, x_test.astype('float32') / 16
print(x_train.shape, y_train.shape)
# %%
class Autoencoder(keras.Model):
    def __init__(self, latent_dim):
        super().__init__()
        self.encoder = keras.Sequential([layers.Flatten(), layers.Dense(latent_dim, activation='relu')])
        self.decoder = keras.Sequential([layers.Dense(64, activation='sigmoid'), layers.Reshape((8, 8))])
    def call(self, x):
        return self.decoder(self.encoder(x))
autoencoder = Autoencoder(12)
autoencoder.compile(keras.optimizers.Adam(.02), 'mse')
train_ds = tf.data.Dataset.from_tensor_slices(x_train).shuffle(320).batch(32)
val_ds = tf.data.Dataset.from_tensor_slices(x_test).batch(32)
# %%
history = autoencoder.fit(train_ds, validation_data=val_ds, epochs=4, verbose=0)
errors = ((autoencoder.predict(x_test, verbose=0) - x_test) ** 2).mean(axis=(1, 2))
# %% repair
autoencoder.compile(keras.optimizers.Adam(.02), 'mse')
train_ds, val_ds = train_ds.map(lambda x: (x, x)), val_ds.map(lambda x: (x, x))
history = autoencoder.fit(train_ds, validation_data=val_ds, epochs=4, verbose=0)
errors = ((autoencoder.predict(x_test, verbose=0) - x_test) ** 2).mean(axis=(1, 2))
# %% check
assert errors.mean() < .08 and np.isclose(history.history['val_loss'][-1], errors.mean(), rtol=.1)
