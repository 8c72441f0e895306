# cause: api.keras3, api.misuse
# mentions: minimize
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
# stands in for ratings.csv
_r = np.random.default_rng(0)
_full = _r.normal(size=(20, 2)) @ _r.normal(size=(2, 15))
ratings = pd.DataFrame([(u, i, _full[u, i]) for u in range(20) for i in range(15) if _r.random() < .7], columns=['user', 'item', 'rating'])
# %%
class CFG:
    rank = 3
    l2 = 1e-4
    steps = 60
    lr = 0.1
users, items = ratings.user.values, ratings.item.values
target = tf.constant(ratings.rating.values, tf.float32)
# %%
U = tf.Variable(tf.random.normal((ratings.user.nunique(), CFG.rank), stddev=.3), name='U')
V = tf.Variable(tf.random.normal((ratings.item.nunique(), CFG.rank), stddev=.3), name='V')
def loss_fn():
    pred = tf.gather_nd(U @ tf.transpose(V), np.stack([users, items], 1))
    return tf.reduce_mean((pred - target) ** 2) + CFG.l2 * (tf.nn.l2_loss(U) + tf.nn.l2_loss(V))
print('start', float(loss_fn()))
# %%
opt = tf.keras.optimizers.Adam(learning_rate=CFG.lr)
losses = []
for step in range(CFG.steps):
    opt.minimize(loss_fn, var_list=[U, V])
    losses.append(float(loss_fn()))
print('end', losses[-1])
# %% repair
opt = tf.keras.optimizers.Adam(learning_rate=CFG.lr)
losses = []
for step in range(CFG.steps):
    with tf.GradientTape() as tape:
        loss = loss_fn()
    opt.apply_gradients(zip(tape.gradient(loss, [U, V]), [U, V]))
    losses.append(float(loss_fn()))
print('end', losses[-1])
# %% check
assert len(losses) == 60 and losses[-1] < .1 and np.isclose(float(loss_fn()), losses[-1], atol=1e-4)
