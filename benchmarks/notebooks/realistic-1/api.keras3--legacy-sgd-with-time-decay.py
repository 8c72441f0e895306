# cause: api.keras3
# mentions: legacy
# %%
import os
import math
import numpy as np
import pandas as pd
import tensorflow as tf
from tensorflow.keras.models import Sequential, Model, load_model
from tensorflow.keras.layers import *
from tensorflow.keras.optimizers import Adam
from tensorflow.keras.callbacks import EarlyStopping, ModelCheckpoint, ReduceLROnPlateau
from sklearn.model_selection import train_test_split
tf.keras.utils.set_random_seed(7)
# %%
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
data = load_digits()
X = (data.images[:400, :, :, None] / 16).astype('float32')
y = data.target[:400]
X_train, X_val, y_train, y_val = train_test_split(X, y, test_size=80, stratify=y, random_state=1)
print('train', X_train.shape, 'val', X_val.shape)
# %%
from tensorflow.keras.utils import to_categorical
Y_train, Y_val = to_categorical(y_train, 10), to_categorical(y_val, 10)
# %%
class Config:
    epochs = 4
    batch_size = 32
    lrate = 0.08
    momentum = 0.9
    decay = lrate / epochs
# %%
def baseline_model():
    model = Sequential()
    model.add(Flatten(input_shape=(8, 8, 1)))
    model.add(Dense(32, activation='relu', kernel_constraint=tf.keras.constraints.MaxNorm(3)))
    model.add(Dense(10, activation='softmax'))
    # the forum says to use legacy, so that decay works
    sgd = tf.keras.optimizers.legacy.SGD(learning_rate=Config.lrate, momentum=Config.momentum, decay=Config.decay, nesterov=True)
    model.compile(loss='categorical_crossentropy', optimizer=sgd, metrics=['accuracy'])
    return model
# %%
model = baseline_model()
history = model.fit(X_train, Y_train, validation_data=(X_val, Y_val), epochs=Config.epochs, batch_size=Config.batch_size, verbose=0)
print('Accuracy: %.2f%%' % (history.history['val_accuracy'][-1] * 100))
# %% repair
def baseline_model():
    model = Sequential()
    model.add(Flatten(input_shape=(8, 8, 1)))
    model.add(Dense(32, activation='relu', kernel_constraint=tf.keras.constraints.MaxNorm(3)))
    model.add(Dense(10, activation='softmax'))
    # the forum says to use legacy, so that decay works
    sgd = tf.keras.optimizers.SGD(learning_rate=tf.keras.optimizers.schedules.InverseTimeDecay(Config.lrate, 1, Config.decay), momentum=Config.momentum, nesterov=True)
    model.compile(loss='categorical_crossentropy', optimizer=sgd, metrics=['accuracy'])
    return model
model = baseline_model()
history = model.fit(X_train, Y_train, validation_data=(X_val, Y_val), epochs=Config.epochs, batch_size=Config.batch_size, verbose=0)
print('Accuracy: %.2f%%' % (history.history['val_accuracy'][-1] * 100))
# %% check
_o = model.optimizer
assert len(history.history['loss']) == 4 and 'SGD' in type(_o).__name__ and _o.nesterov and abs(_o.momentum - .9) < 1e-6
assert .04 < float(_o.learning_rate) < .052, 'the rate no longer decays with time'
assert not _o.weight_decay
