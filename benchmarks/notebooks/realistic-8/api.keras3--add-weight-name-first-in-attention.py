# cause: api.keras3, api.misuse
# mentions: add_weight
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
rng = np.random.default_rng(0)
X = rng.normal(size=(96, 6, 3)).astype('float32')
y = (X[:, :, 0].mean(1) > 0).astype(int)
# %%
import keras.backend as K
class Attention(layers.Layer):
    def build(self, input_shape):
        self.W = self.add_weight('att_weight', shape=(input_shape[-1], 1), initializer='random_normal')
        self.b = self.add_weight('att_bias', shape=(input_shape[1], 1), initializer='zeros')
    def call(self, x):
        e = K.tanh(K.dot(x, self.W) + self.b)
        a = K.softmax(e, axis=1)
        return K.sum(x * a, axis=1)
# %%
inp = keras.Input((6, 3))
h = layers.Conv1D(5, 3, padding='same', activation='relu')(inp)
att = Attention()
model = keras.Model(inp, layers.Dense(1, activation='sigmoid')(att(h)))
model.compile('adam', 'binary_crossentropy')
history = model.fit(X, y, epochs=2, verbose=0)
# %% repair
import tensorflow.keras.backend as K
class Attention(layers.Layer):
    def build(self, input_shape):
        self.W = self.add_weight(name='att_weight', shape=(input_shape[-1], 1), initializer='random_normal')
        self.b = self.add_weight(name='att_bias', shape=(input_shape[1], 1), initializer='zeros')
    def call(self, x):
        e = K.tanh(K.dot(x, self.W) + self.b)
        a = K.softmax(e, axis=1)
        return K.sum(x * a, axis=1)
inp = keras.Input((6, 3))
h = layers.Conv1D(5, 3, padding='same', activation='relu')(inp)
att = Attention()
model = keras.Model(inp, layers.Dense(1, activation='sigmoid')(att(h)))
model.compile('adam', 'binary_crossentropy')
history = model.fit(X, y, epochs=2, verbose=0)
# %% check
_x = rng.normal(size=(2, 6, 5)).astype('float32'); _e = np.exp(np.tanh(_x @ att.W.numpy() + att.b.numpy()))
assert len(history.history['loss']) == 2 and np.allclose(att(_x), (_x * _e / _e.sum(1, keepdims=True)).sum(1), atol=1e-4)
