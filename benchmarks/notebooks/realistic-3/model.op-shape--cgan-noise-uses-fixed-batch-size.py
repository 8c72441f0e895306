# cause: model.op-shape
# mentions: 32
# %%
import os, gc, glob, json, math, random, warnings
warnings.filterwarnings('ignore')
import numpy as np
import pandas as pd
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers
print(tf.__version__)
# %%
SEED = 42
keras.utils.set_random_seed(SEED)
# %%
from sklearn.datasets import load_digits
digits = load_digits()
X = (digits.data[:80] / 8 - 1).astype('float32'); Y = keras.utils.to_categorical(digits.target[:80], 10).astype('float32')
# %%
BATCH_SIZE, Z = 32, 6
dataset = tf.data.Dataset.from_tensor_slices((X, Y)).shuffle(80, seed=SEED).batch(BATCH_SIZE)
# %%
class CGAN(keras.Model):
    def __init__(self):
        super().__init__()
        self.G = keras.Sequential([layers.Input((Z + 10,)), layers.Dense(64, activation='tanh')])
        self.D = keras.Sequential([layers.Input((74,)), layers.Dense(1)])
    def compile(self):
        super().compile()
        self.g_opt, self.d_opt = keras.optimizers.SGD(.01), keras.optimizers.SGD(.01)
        self.bce = keras.losses.BinaryCrossentropy(from_logits=True)
    def train_step(self, data):
        real, labels = data
        z = tf.random.normal((BATCH_SIZE, Z))
        with tf.GradientTape(persistent=True) as tape:
            fake = self.G(tf.concat([z, labels], 1))
            r, f = self.D(tf.concat([real, labels], 1)), self.D(tf.concat([fake, labels], 1))
            d_loss = self.bce(tf.ones((BATCH_SIZE, 1)), r) + self.bce(tf.zeros((BATCH_SIZE, 1)), f)
            g_loss = self.bce(tf.ones((BATCH_SIZE, 1)), f)
        self.d_opt.apply_gradients(zip(tape.gradient(d_loss, self.D.trainable_weights), self.D.trainable_weights))
        self.g_opt.apply_gradients(zip(tape.gradient(g_loss, self.G.trainable_weights), self.G.trainable_weights))
        return {'d_loss': d_loss, 'g_loss': g_loss}
# %%
gan = CGAN()
gan.compile()
history = gan.fit(dataset, epochs=2, verbose=0)
# %% repair
class CGAN(keras.Model):
    def __init__(self):
        super().__init__()
        self.G = keras.Sequential([layers.Input((Z + 10,)), layers.Dense(64, activation='tanh')])
        self.D = keras.Sequential([layers.Input((74,)), layers.Dense(1)])
    def compile(self):
        super().compile()
        self.g_opt, self.d_opt = keras.optimizers.SGD(.01), keras.optimizers.SGD(.01)
        self.bce = keras.losses.BinaryCrossentropy(from_logits=True)
    def train_step(self, data):
        real, labels = data
        z = tf.random.normal((tf.shape(real)[0], Z))
        with tf.GradientTape(persistent=True) as tape:
            fake = self.G(tf.concat([z, labels], 1))
            r, f = self.D(tf.concat([real, labels], 1)), self.D(tf.concat([fake, labels], 1))
            d_loss = self.bce(tf.ones((tf.shape(real)[0], 1)), r) + self.bce(tf.zeros((tf.shape(real)[0], 1)), f)
            g_loss = self.bce(tf.ones((tf.shape(real)[0], 1)), f)
        self.d_opt.apply_gradients(zip(tape.gradient(d_loss, self.D.trainable_weights), self.D.trainable_weights))
        self.g_opt.apply_gradients(zip(tape.gradient(g_loss, self.G.trainable_weights), self.G.trainable_weights))
        return {'d_loss': d_loss, 'g_loss': g_loss}
gan = CGAN()
gan.compile()
history = gan.fit(dataset, epochs=2, verbose=0)
# %% check
assert len(history.history['g_loss']) == 2 and np.isfinite(history.history['d_loss']).all() and int(gan.g_opt.iterations) >= 4
