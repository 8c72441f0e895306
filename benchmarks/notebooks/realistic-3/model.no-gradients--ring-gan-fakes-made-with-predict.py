# cause: model.no-gradients
# mentions: generator
# %%
# This Python 3 environment comes with many helpful analytics libraries installed
import numpy as np # linear algebra
import pandas as pd # data processing, CSV file I/O (e.g. pd.read_csv)
import os, gc, glob, json, math, random
# %%
import tensorflow as tf
import keras
from keras import layers
try:
    import matplotlib.pyplot as plt
except ImportError:
    plt = None
print('Num GPUs Available:', len(tf.config.list_physical_devices('GPU')))
# %%
def set_seed(seed):
    random.seed(seed)
    np.random.seed(seed)
    keras.utils.set_random_seed(seed)
SEED = 2024
set_seed(SEED)
# %%
# stands in for the input data
_r = np.random.default_rng(37)
_t = _r.random(96) * 2 * np.pi
real = np.c_[np.cos(_t), np.sin(_t)].astype('float32')
# %%
LATENT, BATCH = 3, 32
generator = keras.Sequential([layers.Input((LATENT,)), layers.Dense(8, activation='relu'), layers.Dense(2)], name='generator')
discriminator = keras.Sequential([layers.Input((2,)), layers.Dense(8, activation='relu'), layers.Dense(1)], name='discriminator')
g_opt, d_opt = keras.optimizers.Adam(2e-3, beta_1=.5), keras.optimizers.Adam(2e-3, beta_1=.5)
bce = keras.losses.BinaryCrossentropy(from_logits=True)
_g0 = generator.get_weights()
# %%
def train_step(batch):
    noise = tf.random.normal((len(batch), LATENT))
    with tf.GradientTape() as gt, tf.GradientTape() as dt:
        fake = generator.predict(noise, verbose=0)
        r, f = discriminator(batch, training=True), discriminator(fake, training=True)
        g_loss = bce(tf.ones_like(f), f)
        d_loss = bce(tf.ones_like(r), r) + bce(tf.zeros_like(f), f)
    g_opt.apply_gradients(zip(gt.gradient(g_loss, generator.trainable_variables), generator.trainable_variables))
    d_opt.apply_gradients(zip(dt.gradient(d_loss, discriminator.trainable_variables), discriminator.trainable_variables))
    return float(g_loss), float(d_loss)
# %%
log = []
for epoch in range(2):
    for i in range(0, len(real), BATCH):
        log.append(train_step(real[i:i + BATCH]))
# %% repair
def train_step(batch):
    noise = tf.random.normal((len(batch), LATENT))
    with tf.GradientTape() as gt, tf.GradientTape() as dt:
        fake = generator(noise, training=True)
        r, f = discriminator(batch, training=True), discriminator(fake, training=True)
        g_loss = bce(tf.ones_like(f), f)
        d_loss = bce(tf.ones_like(r), r) + bce(tf.zeros_like(f), f)
    g_opt.apply_gradients(zip(gt.gradient(g_loss, generator.trainable_variables), generator.trainable_variables))
    d_opt.apply_gradients(zip(dt.gradient(d_loss, discriminator.trainable_variables), discriminator.trainable_variables))
    return float(g_loss), float(d_loss)
log = []
for epoch in range(2):
    for i in range(0, len(real), BATCH):
        log.append(train_step(real[i:i + BATCH]))
# %% check
assert len(log) == 6 and np.isfinite(log).all() and not np.allclose(generator.get_weights()[0], _g0[0]) and int(d_opt.iterations) == 6
