# cause: api.graph-mode
# mentions: numpy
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
ARMS = np.array([[.9, .1, .2], [.1, .2, .9]])
def rollout(n):
    ctx = np.random.randint(0, 2, n)
    obs = np.eye(2, dtype='float32')[ctx]
    act = tf.random.categorical(policy(obs), 1)[:, 0].numpy()
    return obs, act, (np.random.rand(n) < ARMS[ctx, act]).astype('float32')
# %%
class HP:
    lr, updates, batch = .1, 12, 64
policy = keras.Sequential([layers.Input((2,)), layers.Dense(3, kernel_initializer='zeros')])
opt = keras.optimizers.Adam(HP.lr)
losses = []
# %%
@tf.function
def update(obs, act, rew):
    adv = (rew - np.mean(rew)) / (np.std(rew) + 1e-8)
    with tf.GradientTape() as tape:
        nll = tf.nn.sparse_softmax_cross_entropy_with_logits(act, policy(obs))
        loss = tf.reduce_mean(nll * adv)
    opt.apply_gradients(zip(tape.gradient(loss, policy.trainable_variables), policy.trainable_variables))
    losses.append(loss.numpy())
# %%
for it in range(HP.updates):
    update(*rollout(HP.batch))
greedy = policy(np.eye(2)).numpy().argmax(1)
# %% repair
def update(obs, act, rew):
    adv = (rew - np.mean(rew)) / (np.std(rew) + 1e-8)
    with tf.GradientTape() as tape:
        nll = tf.nn.sparse_softmax_cross_entropy_with_logits(act, policy(obs))
        loss = tf.reduce_mean(nll * adv)
    opt.apply_gradients(zip(tape.gradient(loss, policy.trainable_variables), policy.trainable_variables))
    losses.append(loss.numpy())
for it in range(HP.updates):
    update(*rollout(HP.batch))
greedy = policy(np.eye(2)).numpy().argmax(1)
# %% check
assert list(greedy) == [0, 2] and len(losses) == 12 and len({float(l) for l in losses}) > 6
