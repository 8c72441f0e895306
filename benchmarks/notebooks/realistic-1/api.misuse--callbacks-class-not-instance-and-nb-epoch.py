# cause: api.misuse, api.keras3
# mentions: epochs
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
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler
cancer = load_breast_cancer(as_frame=True)
X_train, X_test, y_train, y_test = train_test_split(cancer.data.iloc[:, :10], cancer.target.values, train_size=320, test_size=96, random_state=3)
scaler = StandardScaler()
X_train = scaler.fit_transform(X_train).astype('float32')
X_test = scaler.transform(X_test).astype('float32')
# %%
DESIRED_ACCURACY = 0.85
class myCallback(tf.keras.callbacks.Callback):
    def on_epoch_end(self, epoch, logs={}):
        if logs.get('accuracy') > DESIRED_ACCURACY:
            print('\nReached the desired accuracy so cancelling training!')
            self.model.stop_training = True
# %%
def train_model(hidden=16, max_epochs=15):
    model = Sequential([Input((10,)), Dense(hidden, activation=tf.nn.relu), Dense(1, activation=tf.nn.sigmoid)])
    model.compile(optimizer=Adam(0.005), loss='binary_crossentropy', metrics=['accuracy'])
    history = model.fit(X_train, y_train, nb_epoch=max_epochs, batch_size=32, validation_data=(X_test, y_test),
                        callbacks=[myCallback], verbose=0)
    return model, history
# %%
model, history = train_model()
print('stopped after', len(history.epoch), 'epochs')
# %% repair
def train_model(hidden=16, max_epochs=15):
    model = Sequential([Input((10,)), Dense(hidden, activation=tf.nn.relu), Dense(1, activation=tf.nn.sigmoid)])
    model.compile(optimizer=Adam(0.005), loss='binary_crossentropy', metrics=['accuracy'])
    history = model.fit(X_train, y_train, epochs=max_epochs, batch_size=32, validation_data=(X_test, y_test),
                        callbacks=[myCallback()], verbose=0)
    return model, history
model, history = train_model()
print('stopped after', len(history.epoch), 'epochs')
# %% check
_a = history.history['accuracy']
assert history.params['epochs'] == 15 and len(_a) < 15
assert _a[-1] > .85 and all(a <= .85 for a in _a[:-1])
