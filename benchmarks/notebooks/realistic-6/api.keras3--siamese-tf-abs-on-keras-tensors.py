# cause: api.keras3, api.graph-mode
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
a, b = rng.integers(0, 96, (2, 128))
left, right = images[a] / 255., images[b] / 255.
same = (labels[a] == labels[b]).astype('float32')
# %%
encoder = keras.Sequential([layers.Input((12, 12)), layers.Flatten(), layers.Dense(8, activation='tanh')])
# %%
in_a, in_b = keras.Input((12, 12)), keras.Input((12, 12))
distance = tf.abs(encoder(in_a) - encoder(in_b))
siamese = keras.Model([in_a, in_b], layers.Dense(1, activation='sigmoid')(distance))
siamese.compile('adam', 'binary_crossentropy')
history = siamese.fit([left, right], same, epochs=2, verbose=0)
scores = siamese.predict([left, right]).ravel()
# %% repair
in_a, in_b = keras.Input((12, 12)), keras.Input((12, 12))
distance = keras.ops.abs(encoder(in_a) - encoder(in_b))
siamese = keras.Model([in_a, in_b], layers.Dense(1, activation='sigmoid')(distance))
siamese.compile('adam', 'binary_crossentropy')
history = siamese.fit([left, right], same, epochs=2, verbose=0)
scores = siamese.predict([left, right]).ravel()
# %% check
assert len(history.history['loss']) == 2 and scores.std() > 0
_k, _b = siamese.layers[-1].get_weights()
assert np.allclose(scores, tf.sigmoid(np.abs(encoder(left) - encoder(right)) @ _k + _b).numpy().ravel(), atol=1e-3)
