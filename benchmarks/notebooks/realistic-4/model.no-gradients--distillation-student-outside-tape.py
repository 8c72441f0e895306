# cause: model.no-gradients
# %%
import os, gc, glob, json, math, random, warnings
warnings.filterwarnings('ignore')
import numpy as np
import pandas as pd
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers
from sklearn.model_selection import train_test_split, KFold, StratifiedKFold
print(tf.__version__)
# %%
SEED = 7
keras.utils.set_random_seed(SEED)
# %%
from sklearn.datasets import load_digits
digits = load_digits()
x_train, x_test, y_train, y_test = train_test_split(digits.images[:400].astype('float32') / 16, digits.target[:400], test_size=80, random_state=1, stratify=digits.target[:400])
print(x_train.shape, y_train.shape)
# %%
mlp = lambda n: keras.Sequential([layers.Input((8, 8)), layers.Flatten(), layers.Dense(n, activation='relu'), layers.Dense(10)])
teacher = mlp(32)
teacher.compile(keras.optimizers.Adam(.02), keras.losses.SparseCategoricalCrossentropy(from_logits=True))
teacher.fit(x_train, y_train, epochs=4, verbose=0)
_t = teacher.get_weights()
# %%
class Distiller(keras.Model):
    def __init__(self, student, teacher, T=2.):
        super().__init__()
        self.student, self.teacher, self.T = student, teacher, T
    def call(self, x):
        return self.student(x)
    def train_step(self, data):
        x, _ = data
        soft = tf.nn.softmax(self.teacher(x, training=False) / self.T)
        logits = self.student(x, training=True)
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(tf.nn.softmax_cross_entropy_with_logits(soft, logits / self.T))
        w = self.student.trainable_variables
        self.optimizer.apply_gradients(zip(tape.gradient(loss, w), w))
        return {'kd_loss': loss}
# %%
student = mlp(16)
distiller = Distiller(student, teacher)
distiller.compile(optimizer=keras.optimizers.Adam(.02))
history = distiller.fit(x_train, y_train, epochs=5, verbose=0)
# %% repair
class Distiller(keras.Model):
    def __init__(self, student, teacher, T=2.):
        super().__init__()
        self.student, self.teacher, self.T = student, teacher, T
    def call(self, x):
        return self.student(x)
    def train_step(self, data):
        x, _ = data
        soft = tf.nn.softmax(self.teacher(x, training=False) / self.T)
        with tf.GradientTape() as tape:
            logits = self.student(x, training=True)
            loss = tf.reduce_mean(tf.nn.softmax_cross_entropy_with_logits(soft, logits / self.T))
        w = self.student.trainable_variables
        self.optimizer.apply_gradients(zip(tape.gradient(loss, w), w))
        return {'kd_loss': loss}
student = mlp(16)
distiller = Distiller(student, teacher)
distiller.compile(optimizer=keras.optimizers.Adam(.02))
history = distiller.fit(x_train, y_train, epochs=5, verbose=0)
# %% check
assert (np.argmax(student(x_test), 1) == y_test).mean() > .7 and all(np.array_equal(a, b) for a, b in zip(_t, teacher.get_weights()))
