# cause: api.tf1
# mentions: placeholder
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
train_X = rng.normal(size=50).astype('float32')
train_Y = 2.5 * train_X + 1 + rng.normal(0, .05, 50).astype('float32')
learning_rate, training_epochs = .1, 60
# %%
with tf.Graph().as_default():
    X = tf.placeholder(tf.float32)
    Y = tf.placeholder(tf.float32)
    W = tf.Variable(0., name='weight')
    b = tf.Variable(0., name='bias')
    cost = tf.reduce_mean(tf.square(X * W + b - Y))
    step = tf.train.GradientDescentOptimizer(learning_rate).minimize(cost)
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        for epoch in range(training_epochs):
            sess.run(step, feed_dict={X: train_X, Y: train_Y})
        weight, bias = sess.run([W, b])
# %% repair
with tf.Graph().as_default():
    X = tf.compat.v1.placeholder(tf.float32)
    Y = tf.compat.v1.placeholder(tf.float32)
    W = tf.Variable(0., name='weight')
    b = tf.Variable(0., name='bias')
    cost = tf.reduce_mean(tf.square(X * W + b - Y))
    step = tf.compat.v1.train.GradientDescentOptimizer(learning_rate).minimize(cost)
    with tf.compat.v1.Session() as sess:
        sess.run(tf.compat.v1.global_variables_initializer())
        for epoch in range(training_epochs):
            sess.run(step, feed_dict={X: train_X, Y: train_Y})
        weight, bias = sess.run([W, b])
# %% check
assert abs(weight - 2.5) < .1 and abs(bias - 1) < .1 and tf.executing_eagerly()
