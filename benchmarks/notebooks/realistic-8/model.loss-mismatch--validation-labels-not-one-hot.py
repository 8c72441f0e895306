# cause: model.loss-mismatch
# mentions: y_test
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
num_classes = 10
y_train = keras.utils.to_categorical(y_train, num_classes)
# %%
model = keras.Sequential([keras.Input((8, 8)), layers.Flatten(), layers.Dense(24, activation='relu'), layers.Dense(num_classes, activation='softmax')])
model.compile(loss=keras.losses.CategoricalCrossentropy(label_smoothing=.1), optimizer=keras.optimizers.Adam(.02), metrics=['accuracy'])
# %%
history = model.fit(x_train, y_train, epochs=4, validation_data=(x_test, y_test), verbose=0)
val_acc = history.history['val_acc'][-1]
# %% repair
y_test = keras.utils.to_categorical(y_test, num_classes)
history = model.fit(x_train, y_train, epochs=4, validation_data=(x_test, y_test), verbose=0)
val_acc = history.history['val_accuracy'][-1]
# %% check
assert val_acc > .7 and model.loss.get_config()['label_smoothing'] == .1 and len(history.history['loss']) == 4
