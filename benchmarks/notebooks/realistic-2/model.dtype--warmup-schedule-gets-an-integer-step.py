# cause: model.dtype, api.keras3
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
d_model = 16
WARMUP = 20
# %%
class CustomSchedule(tf.keras.optimizers.schedules.LearningRateSchedule):
  def __init__(self, d_model, warmup_steps=4000):
    super().__init__()
    self.d_model = tf.cast(d_model, tf.float32)
    self.warmup_steps = warmup_steps

  def __call__(self, step):
    arg1 = tf.math.rsqrt(step)
    arg2 = step * (self.warmup_steps ** -1.5)
    return tf.math.rsqrt(self.d_model) * tf.math.minimum(arg1, arg2)

# what the schedule looks like
print(CustomSchedule(d_model, WARMUP)(tf.range(1, 40, 8, dtype=tf.float32)).numpy())
# %%
rows = Input((8, 8, 1))
x = Dense(d_model)(layers.Reshape((8, 8))(rows))
x = layers.LayerNormalization()(x + Dense(d_model, activation='gelu')(x))
model = Model(rows, Dense(10, activation='softmax')(Flatten()(x)))
# %%
optimizer = tf.keras.optimizers.Adam(CustomSchedule(d_model, WARMUP), beta_1=0.9, beta_2=0.98, epsilon=1e-9)
model.compile(optimizer, 'sparse_categorical_crossentropy', metrics=['accuracy'])
history = model.fit(X_train, y_train, epochs=2, verbose=0)
# %% repair
class CustomSchedule(tf.keras.optimizers.schedules.LearningRateSchedule):
  def __init__(self, d_model, warmup_steps=4000):
    super().__init__()
    self.d_model = tf.cast(d_model, tf.float32)
    self.warmup_steps = warmup_steps

  def __call__(self, step):
    step = tf.cast(step, tf.float32)
    arg1 = tf.math.rsqrt(step)
    arg2 = step * (self.warmup_steps ** -1.5)
    return tf.math.rsqrt(self.d_model) * tf.math.minimum(arg1, arg2)

# what the schedule looks like
print(CustomSchedule(d_model, WARMUP)(tf.range(1, 40, 8, dtype=tf.float32)).numpy())
optimizer = tf.keras.optimizers.Adam(CustomSchedule(d_model, WARMUP), beta_1=0.9, beta_2=0.98, epsilon=1e-9)
model.compile(optimizer, 'sparse_categorical_crossentropy', metrics=['accuracy'])
history = model.fit(X_train, y_train, epochs=2, verbose=0)
# %% check
assert len(history.history['loss']) == 2 and np.isfinite(history.history['loss']).all() and model.optimizer.beta_2 == .98
assert abs(float(model.optimizer.learning_rate) - .25 * 12 * 20 ** -1.5) < 1e-5
