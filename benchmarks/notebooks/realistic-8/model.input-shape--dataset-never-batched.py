# cause: model.input-shape
# mentions: batch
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
from sklearn.datasets import load_digits
digits = load_digits()
x_train, x_test, y_train, y_test = train_test_split(digits.images[:400], digits.target[:400], test_size=80, random_state=1)
x_train, x_test = x_train.astype('float32') / 16, x_test.astype('float32') / 16
print(x_train.shape, y_train.shape)
# %%
def augment(x, y):
    return x + tf.random.normal(tf.shape(x), stddev=.02), y
BATCH_SIZE = 32
train_ds = tf.data.Dataset.from_tensor_slices((x_train[..., None], y_train)).shuffle(500).map(augment).prefetch(tf.data.AUTOTUNE)
test_ds = tf.data.Dataset.from_tensor_slices((x_test[..., None], y_test))
# %%
inputs = keras.Input((8, 8, 1))
x = layers.Flatten()(layers.Conv2D(6, 3, activation='relu')(inputs))
model = keras.Model(inputs, layers.Dense(10, activation='softmax')(x))
model.compile(keras.optimizers.Adam(.02), 'sparse_categorical_crossentropy', metrics=['accuracy'])
# %%
model.fit(train_ds, epochs=3, verbose=0)
y_pred = model.predict(test_ds, verbose=0).argmax(-1)
print((y_pred == y_test).mean())
# %% repair
train_ds, test_ds = train_ds.batch(BATCH_SIZE), test_ds.batch(BATCH_SIZE)
inputs = keras.Input((8, 8, 1))
x = layers.Flatten()(layers.Conv2D(6, 3, activation='relu')(inputs))
model = keras.Model(inputs, layers.Dense(10, activation='softmax')(x))
model.compile(keras.optimizers.Adam(.02), 'sparse_categorical_crossentropy', metrics=['accuracy'])
model.fit(train_ds, epochs=3, verbose=0)
y_pred = model.predict(test_ds, verbose=0).argmax(-1)
print((y_pred == y_test).mean())
# %% check
assert y_pred.shape == (80,) and (y_pred == y_test).mean() > .7
