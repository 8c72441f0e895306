# cause: api.graph-mode, model.op-shape, api.misuse
# mentions: Patches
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
from sklearn.datasets import load_digits
d = load_digits()
x_train, y_train = (d.images[:150, ..., None] / 16).astype('float32'), d.target[:150]
x_test = (d.images[150:175, ..., None] / 16).astype('float32')
# %%
image_size, patch_size, projection_dim = 8, 4, 12
num_patches = (image_size // patch_size) ** 2
# %%
class Patches(layers.Layer):
    def __init__(self, patch_size):
        super().__init__()
        self.patch_size = patch_size
    def call(self, images):
        batch_size = images.shape[0]
        p = self.patch_size
        patches = tf.image.extract_patches(images, [1, p, p, 1], [1, p, p, 1], [1, 1, 1, 1], 'VALID')
        return tf.reshape(patches, [batch_size, num_patches, p * p])
print(Patches(patch_size)(x_train[:1]).shape)
# %%
def create_mixer():
    inputs = keras.Input((image_size, image_size, 1))
    x = layers.Dense(projection_dim, activation='gelu')(Patches(patch_size)(inputs))
    x = layers.Flatten()(layers.LayerNormalization()(x))
    return keras.Model(inputs, layers.Dense(10)(x))
# %%
model = create_mixer()
model.compile(keras.optimizers.Adam(0.01), keras.losses.SparseCategoricalCrossentropy(from_logits=True))
history = model.fit(x_train, y_train, batch_size=32, epochs=3, verbose=0)
logits = model.predict(x_test, verbose=0)
# %% repair
class Patches(layers.Layer):
    def __init__(self, patch_size):
        super().__init__()
        self.patch_size = patch_size
    def call(self, images):
        batch_size = tf.shape(images)[0]
        p = self.patch_size
        patches = tf.image.extract_patches(images, [1, p, p, 1], [1, p, p, 1], [1, 1, 1, 1], 'VALID')
        return tf.reshape(patches, [batch_size, num_patches, p * p])
print(Patches(patch_size)(x_train[:1]).shape)
def create_mixer():
    inputs = keras.Input((image_size, image_size, 1))
    x = layers.Dense(projection_dim, activation='gelu')(Patches(patch_size)(inputs))
    x = layers.Flatten()(layers.LayerNormalization()(x))
    return keras.Model(inputs, layers.Dense(10)(x))
model = create_mixer()
model.compile(keras.optimizers.Adam(0.01), keras.losses.SparseCategoricalCrossentropy(from_logits=True))
history = model.fit(x_train, y_train, batch_size=32, epochs=3, verbose=0)
logits = model.predict(x_test, verbose=0)
# %% check
assert logits.shape == (25, 10) and len(history.history['loss']) == 3 and history.history['loss'][-1] < history.history['loss'][0]
assert np.allclose(np.asarray(Patches(4)(x_test[:3]))[2, 1], x_test[2, :4, 4:].ravel())
assert np.allclose(model(x_test[:3]), logits[:3], atol=1e-4)
