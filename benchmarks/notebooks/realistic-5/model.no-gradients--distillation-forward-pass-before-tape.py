# cause: model.no-gradients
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
np.savez('icons.npz', x=_x.astype('uint8'), y=_y)
# %%
raw = np.load('icons.npz')
x_train, y_train, x_test, y_test = raw['x'][:144], raw['y'][:144], raw['x'][144:], raw['y'][144:]
print(x_train.shape, np.bincount(y_train))
# %%
x_train, x_test = (x_train / 255).astype('float32'), (x_test / 255).astype('float32')
teacher = keras.Sequential([layers.Input((12, 12)), layers.Flatten(), layers.Dense(16, activation='relu'), layers.Dense(3)])
teacher.compile(keras.optimizers.Adam(.01), keras.losses.SparseCategoricalCrossentropy(from_logits=True))
teacher.fit(x_train, y_train, epochs=4, verbose=0)
_w = [w.copy() for w in teacher.get_weights()]
# %%
student = keras.Sequential([layers.Input((12, 12)), layers.Flatten(), layers.Dense(3)])
optimizer, kl, T = keras.optimizers.Adam(.02), keras.losses.KLDivergence(), 2.
# %%
def distil_step(x):
    soft = tf.nn.softmax(teacher(x, training=False) / T)
    logits = student(x, training=True)
    with tf.GradientTape() as tape:
        loss = kl(soft, tf.nn.softmax(logits / T)) * T ** 2
    optimizer.apply_gradients(zip(tape.gradient(loss, student.trainable_variables), student.trainable_variables))
    return float(loss)
# %%
curve = [np.mean([distil_step(x_train[i:i + 24]) for i in range(0, len(x_train), 24)]) for epoch in range(3)]
student_acc = (student(x_test).numpy().argmax(1) == y_test).mean()
# %% repair
def distil_step(x):
    soft = tf.nn.softmax(teacher(x, training=False) / T)
    with tf.GradientTape() as tape:
        loss = kl(soft, tf.nn.softmax(student(x, training=True) / T)) * T ** 2
    optimizer.apply_gradients(zip(tape.gradient(loss, student.trainable_variables), student.trainable_variables))
    return float(loss)
curve = [np.mean([distil_step(x_train[i:i + 24]) for i in range(0, len(x_train), 24)]) for epoch in range(3)]
student_acc = (student(x_test).numpy().argmax(1) == y_test).mean()
# %% check
assert len(curve) == 3 and student_acc > .9 and all((a == b).all() for a, b in zip(_w, teacher.get_weights()))
