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
np.savez('parts.npz', x=_x.astype('uint8'), y=_y)
# %%
raw = np.load('parts.npz')
x_train, y_train, x_test, y_test = raw['x'][:144], raw['y'][:144], raw['x'][144:], raw['y'][144:]
print(x_train.shape, np.bincount(y_train))
# %%
def to_ds(x, y):
    return tf.data.Dataset.from_tensor_slices(((x / 255.).astype('float32'), y)).batch(16)
train_ds, test_ds = to_ds(x_train, y_train), to_ds(x_test, y_test)
# %%
model = keras.Sequential([layers.Input((12, 12)), layers.Flatten(), layers.Dense(3)])
loss_fn = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
optimizer = keras.optimizers.Adam(.01)
train_loss, test_acc = keras.metrics.Mean(), keras.metrics.SparseCategoricalAccuracy()
# %%
@tf.function
def train_step(x, y):
    with tf.GradientTape() as tape:
        loss = loss_fn(y, model(x, training=True))
    optimizer.apply_gradients(zip(tape.gradient(loss, model.trainable_variables), model.trainable_variables))
    train_loss(loss)
# %%
log = []
os.makedirs('checkpoints', exist_ok=True)
for epoch in range(3):
    train_loss.reset_states()
    test_acc.reset_states()
    for x, y in train_ds:
        train_step(x, y)
    for x, y in test_ds:
        test_acc(y, model(x))
    log.append((float(train_loss.result()), float(test_acc.result())))
    model.save_weights(f'checkpoints/epoch_{epoch}.ckpt')
# %% repair
log = []
os.makedirs('checkpoints', exist_ok=True)
for epoch in range(3):
    train_loss.reset_state()
    test_acc.reset_state()
    for x, y in train_ds:
        train_step(x, y)
    for x, y in test_ds:
        test_acc(y, model(x))
    log.append((float(train_loss.result()), float(test_acc.result())))
    model.save_weights(f'checkpoints/epoch_{epoch}.weights.h5')
# %% check
assert len(log) == 3 and log[-1][1] > .9 and int(optimizer.iterations) == 27 and float(train_loss.count) == 9
assert all(glob.glob(f'checkpoints/epoch_{_e}*') for _e in range(3))
