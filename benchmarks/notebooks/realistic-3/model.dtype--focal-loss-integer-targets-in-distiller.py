# cause: model.dtype
# mentions: int64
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
from sklearn.datasets import load_breast_cancer
from sklearn.preprocessing import StandardScaler
X, y = load_breast_cancer(return_X_y=True)
X = StandardScaler().fit_transform(X[:160]).astype('float32'); y = y[:160, None]
# %%
def focal(y_true, p, gamma=2.):
    pt = y_true * p + (1 - y_true) * (1 - p)
    return -tf.reduce_mean((1 - pt) ** gamma * tf.math.log(pt + 1e-7))
teacher = keras.Sequential([layers.Input((30,)), layers.Dense(1, activation='sigmoid')])
teacher.compile(keras.optimizers.Adam(.05), 'binary_crossentropy')
teacher.fit(X, y, epochs=2, verbose=0)
# %%
student = keras.Sequential([layers.Input((30,)), layers.Dense(1, activation='sigmoid')])
opt = keras.optimizers.Adam(.05)
ds = tf.data.Dataset.from_tensor_slices((X, y)).batch(32)
# %%
@tf.function
def distil_step(x, t):
    with tf.GradientTape() as tape:
        p = student(x, training=True)
        loss = .7 * focal(t, p) + .3 * tf.reduce_mean((p - teacher(x)) ** 2)
    opt.apply_gradients(zip(tape.gradient(loss, student.trainable_weights), student.trainable_weights))
    return loss
def accuracy(net):
    return float(tf.reduce_mean(tf.cast(tf.equal(tf.round(net(X)), tf.constant(y)), tf.float32)))
# %%
curve = [np.mean([distil_step(x, t) for x, t in ds]) for epoch in range(4)]
student_acc = accuracy(student)
# %% repair
y = y.astype('float32')
ds = tf.data.Dataset.from_tensor_slices((X, y)).batch(32)
@tf.function
def distil_step(x, t):
    with tf.GradientTape() as tape:
        p = student(x, training=True)
        loss = .7 * focal(t, p) + .3 * tf.reduce_mean((p - teacher(x)) ** 2)
    opt.apply_gradients(zip(tape.gradient(loss, student.trainable_weights), student.trainable_weights))
    return loss
def accuracy(net):
    return float(tf.reduce_mean(tf.cast(tf.equal(tf.round(net(X)), tf.constant(y)), tf.float32)))
curve = [np.mean([distil_step(x, t) for x, t in ds]) for epoch in range(4)]
student_acc = accuracy(student)
# %% check
assert len(curve) == 4 and curve[-1] < curve[0] and student_acc > .8
assert abs(student_acc - np.mean(student(X).numpy().round() == y)) < 1e-5
