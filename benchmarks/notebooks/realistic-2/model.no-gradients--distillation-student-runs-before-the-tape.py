# cause: model.no-gradients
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
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
digits = load_digits()
X_all = (digits.images[:260] / 16).astype('float32').reshape(-1, 8, 8, 1)
X_train, X_val, y_train, y_val = train_test_split(X_all, digits.target[:260], test_size=68, random_state=3, stratify=digits.target[:260])
print('train', X_train.shape, 'val', X_val.shape)
# %%
def mlp(width, name):
    return Sequential([Input((8, 8, 1)), Flatten(), Dense(width, activation='relu'), Dense(10)], name=name)
teacher, student = mlp(32, 'teacher'), mlp(8, 'student')
teacher.compile(keras.optimizers.Adam(0.02), keras.losses.SparseCategoricalCrossentropy(from_logits=True))
teacher.fit(X_train, y_train, epochs=3, verbose=0)
_t = [w.copy() for w in teacher.get_weights()]
# %%
class Distiller(keras.Model):
    def __init__(self, student, teacher, temperature=3.):
        super().__init__()
        self.student, self.teacher, self.temperature = student, teacher, temperature
        self.kld = keras.losses.KLDivergence()
        self.tracker = keras.metrics.Mean(name='distill_loss')

    def call(self, x):
        return self.student(x)

    def train_step(self, data):
        x, _ = data
        teacher_logits = self.teacher(x, training=False)
        student_logits = self.student(x, training=True)
        with tf.GradientTape() as tape:
            loss = self.kld(tf.nn.softmax(teacher_logits / self.temperature),
                            tf.nn.softmax(student_logits / self.temperature)) * self.temperature ** 2
        grads = tape.gradient(loss, self.student.trainable_variables)
        self.optimizer.apply_gradients(zip(grads, self.student.trainable_variables))
        self.tracker.update_state(loss)
        return {'distill_loss': self.tracker.result()}
# %%
distiller = Distiller(student, teacher)
distiller.compile(optimizer=keras.optimizers.Adam(0.01))
# %%
history = distiller.fit(X_train, y_train, epochs=3, verbose=0)
# %% repair
class Distiller(keras.Model):
    def __init__(self, student, teacher, temperature=3.):
        super().__init__()
        self.student, self.teacher, self.temperature = student, teacher, temperature
        self.kld = keras.losses.KLDivergence()
        self.tracker = keras.metrics.Mean(name='distill_loss')

    def call(self, x):
        return self.student(x)

    def train_step(self, data):
        x, _ = data
        teacher_logits = self.teacher(x, training=False)
        with tf.GradientTape() as tape:
            student_logits = self.student(x, training=True)
            loss = self.kld(tf.nn.softmax(teacher_logits / self.temperature),
                            tf.nn.softmax(student_logits / self.temperature)) * self.temperature ** 2
        grads = tape.gradient(loss, self.student.trainable_variables)
        self.optimizer.apply_gradients(zip(grads, self.student.trainable_variables))
        self.tracker.update_state(loss)
        return {'distill_loss': self.tracker.result()}
distiller = Distiller(student, teacher)
distiller.compile(optimizer=keras.optimizers.Adam(0.01))
history = distiller.fit(X_train, y_train, epochs=3, verbose=0)
# %% check
_h = history.history['distill_loss']
assert len(_h) == 3 and _h[-1] < .95 * _h[0] and all(np.array_equal(a, b) for a, b in zip(_t, teacher.get_weights()))
