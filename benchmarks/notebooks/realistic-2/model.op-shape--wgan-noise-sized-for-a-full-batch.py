# cause: model.op-shape, model.loss-mismatch
# %%
import os
import math
import random
import numpy as np
import pandas as pd
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers, models, callbacks
from tensorflow.keras.models import Sequential, Model, load_model
from tensorflow.keras.layers import Input, Dense, Dropout, Flatten, Conv2D, MaxPooling2D, LSTM, Embedding
from sklearn.model_selection import train_test_split
# %%
tf.keras.utils.set_random_seed(7)
print("Num GPUs Available:", len(tf.config.list_physical_devices('GPU')))
# %%
from sklearn.datasets import make_moons
points = make_moons(150, noise=0.05, random_state=0)[0].astype('float32')
BATCH_SIZE = 32
NOISE_DIM = 4
EPOCHS = 2
dataset = tf.data.Dataset.from_tensor_slices(points).shuffle(200).batch(BATCH_SIZE)
# %%
generator = Sequential([Input((NOISE_DIM,)), Dense(8, activation='relu'), Dense(2)])
critic = Sequential([Input((2,)), Dense(8, activation='tanh'), Dense(1)])
g_opt, c_opt = keras.optimizers.Adam(1e-3, 0.5), keras.optimizers.Adam(1e-3, 0.5)
# %%
def gradient_penalty(real, fake):
    alpha = tf.random.uniform([BATCH_SIZE, 1])
    mixed = alpha * real + (1 - alpha) * fake
    with tf.GradientTape() as tape:
        tape.watch(mixed)
        score = critic(mixed)
    return tf.reduce_mean((tf.norm(tape.gradient(score, mixed), axis=1) - 1.) ** 2)

def train_step(real):
    noise = tf.random.normal([BATCH_SIZE, NOISE_DIM])
    with tf.GradientTape() as c_tape, tf.GradientTape() as g_tape:
        fake = generator(noise)
        g_loss = -tf.reduce_mean(critic(fake))
        c_loss = -g_loss - tf.reduce_mean(critic(real)) + 10 * gradient_penalty(real, fake)
    c_opt.apply_gradients(zip(c_tape.gradient(c_loss, critic.trainable_variables), critic.trainable_variables))
    g_opt.apply_gradients(zip(g_tape.gradient(g_loss, generator.trainable_variables), generator.trainable_variables))
    return float(c_loss)
# %%
epoch_losses = []
for epoch in range(EPOCHS):
    batch_losses = [train_step(batch) for batch in dataset]
    epoch_losses.append(np.mean(batch_losses))
    print(f'epoch {epoch + 1}: critic {epoch_losses[-1]:.3f}')
samples = generator(tf.random.normal([100, NOISE_DIM])).numpy()
# %% repair
def gradient_penalty(real, fake):
    alpha = tf.random.uniform([tf.shape(real)[0], 1])
    mixed = alpha * real + (1 - alpha) * fake
    with tf.GradientTape() as tape:
        tape.watch(mixed)
        score = critic(mixed)
    return tf.reduce_mean((tf.norm(tape.gradient(score, mixed), axis=1) - 1.) ** 2)

def train_step(real):
    noise = tf.random.normal([tf.shape(real)[0], NOISE_DIM])
    with tf.GradientTape() as c_tape, tf.GradientTape() as g_tape:
        fake = generator(noise)
        g_loss = -tf.reduce_mean(critic(fake))
        c_loss = -g_loss - tf.reduce_mean(critic(real)) + 10 * gradient_penalty(real, fake)
    c_opt.apply_gradients(zip(c_tape.gradient(c_loss, critic.trainable_variables), critic.trainable_variables))
    g_opt.apply_gradients(zip(g_tape.gradient(g_loss, generator.trainable_variables), generator.trainable_variables))
    return float(c_loss)
epoch_losses = []
for epoch in range(EPOCHS):
    batch_losses = [train_step(batch) for batch in dataset]
    epoch_losses.append(np.mean(batch_losses))
    print(f'epoch {epoch + 1}: critic {epoch_losses[-1]:.3f}')
samples = generator(tf.random.normal([100, NOISE_DIM])).numpy()
# %% check
assert len(epoch_losses) == 2 and np.isfinite(epoch_losses).all() and samples.shape == (100, 2)
assert len(batch_losses) in (4, 5) and int(g_opt.iterations) >= 8
