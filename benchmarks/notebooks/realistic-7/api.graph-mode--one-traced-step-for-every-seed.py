# cause: api.graph-mode, api.misuse
# mentions: train_step
# %%
import os
from pathlib import Path
import numpy as np
import pandas as pd
import tensorflow as tf
import keras
from keras import layers
SEED = 2024
keras.utils.set_random_seed(SEED)
# %%
from sklearn.datasets import make_regression
X, y = make_regression(128, 5, noise=1, random_state=0)
X, y = X.astype('float32'), (y / y.std()).astype('float32')[:, None]
ds = tf.data.Dataset.from_tensor_slices((X, y)).batch(32)
# %%
def make_net():
    return keras.Sequential([keras.Input((5,)), layers.Dense(8, activation='tanh'), layers.Dense(1)])
mse = keras.losses.MeanSquaredError()
# %%
@tf.function
def train_step(net, opt, xb, yb):
    with tf.GradientTape() as tape:
        loss = mse(yb, net(xb, training=True))
    opt.apply_gradients(zip(tape.gradient(loss, net.trainable_variables), net.trainable_variables))
    return loss
# %%
def run(seed, epochs=8):
    keras.utils.set_random_seed(seed)
    net, opt = make_net(), keras.optimizers.Adam(0.03)
    for epoch in range(epochs):
        for xb, yb in ds:
            train_step(net, opt, xb, yb)
    return net
# %%
ensemble = [run(seed) for seed in (0, 1, 2)]
blend = np.mean([net(X).numpy() for net in ensemble], axis=0)
print('ensemble RMSE', np.sqrt(np.mean((blend - y) ** 2)))
# %% repair
def run(seed, epochs=8):
    keras.utils.set_random_seed(seed)
    net, opt = make_net(), keras.optimizers.Adam(0.03)
    opt.build(net.trainable_variables)
    for epoch in range(epochs):
        for xb, yb in ds:
            train_step(net, opt, xb, yb)
    return net
ensemble = [run(seed) for seed in (0, 1, 2)]
blend = np.mean([net(X).numpy() for net in ensemble], axis=0)
print('ensemble RMSE', np.sqrt(np.mean((blend - y) ** 2)))
# %% check
assert len(ensemble) == 3 and all(np.mean((n(X).numpy() - y) ** 2) < .25 for n in ensemble)
assert not np.allclose(ensemble[0](X), ensemble[1](X)) and not np.allclose(ensemble[1](X), ensemble[2](X))
