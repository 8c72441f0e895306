# cause: api.misuse
# mentions: compile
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
base = keras.Sequential([keras.Input((8, 8)), layers.Flatten(), layers.Dense(16, activation='relu', name='features'), layers.Dense(10, activation='softmax')])
base.compile(keras.optimizers.Adam(.02), 'sparse_categorical_crossentropy', metrics=['accuracy'])
base.fit(x_train, y_train, epochs=3, verbose=0)
base.save('pretrained.keras')
_w = base.get_layer('features').get_weights()[0].copy()
# %%
# second stage: same task, train the head only
tuned = keras.models.load_model('pretrained.keras', compile=False)
tuned.get_layer('features').trainable = False
# %%
history = tuned.fit(x_train, y_train, validation_data=(x_test, y_test), nb_epoch=2, verbose=0)
print(history.history['val_accuracy'])
# %% repair
tuned.compile(keras.optimizers.Adam(.02), 'sparse_categorical_crossentropy', metrics=['accuracy'])
history = tuned.fit(x_train, y_train, validation_data=(x_test, y_test), epochs=2, verbose=0)
print(history.history['val_accuracy'])
# %% check
assert len(history.history['val_accuracy']) == 2 and np.array_equal(tuned.get_layer('features').get_weights()[0], _w)
