# cause: model.loss-mismatch, model.op-shape
# mentions: return_sequences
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
# stands in for the turbine sensor windows
_r = np.random.default_rng(10)
will_fail = _r.integers(0, 2, 200)
windows = (_r.normal(size=(200, 6, 3)) + will_fail[:, None, None] * 1.5).astype('float32')
# %%
seq_train, seq_test, label_train, label_test = train_test_split(windows, will_fail, test_size=40, random_state=7)
sequence_length, nb_features = seq_train.shape[1:]
print(seq_train.shape, label_train.shape)
# %%
model = Sequential()
model.add(Input((sequence_length, nb_features)))
model.add(SimpleRNN(units=8, return_sequences=True))
model.add(Dropout(0.1))
# model.add(SimpleRNN(units=4, return_sequences=False))   # overfits
# model.add(Dropout(0.1))
model.add(Dense(units=1, activation='sigmoid'))
model.compile(loss='binary_crossentropy', optimizer=Adam(0.03), metrics=['accuracy'])
# %%
history = model.fit(seq_train, label_train, epochs=4, batch_size=32, verbose=0)
alarms = (model.predict(seq_test, verbose=0) > 0.5).astype(int).ravel()
print('alarms raised:', alarms.sum(), 'of', len(label_test))
# %% repair
model = Sequential()
model.add(Input((sequence_length, nb_features)))
model.add(SimpleRNN(units=8))
model.add(Dropout(0.1))
# model.add(SimpleRNN(units=4, return_sequences=False))   # overfits
# model.add(Dropout(0.1))
model.add(Dense(units=1, activation='sigmoid'))
model.compile(loss='binary_crossentropy', optimizer=Adam(0.03), metrics=['accuracy'])
history = model.fit(seq_train, label_train, epochs=4, batch_size=32, verbose=0)
alarms = (model.predict(seq_test, verbose=0) > 0.5).astype(int).ravel()
print('alarms raised:', alarms.sum(), 'of', len(label_test))
# %% check
assert len(history.history['loss']) == 4 and alarms.shape == (40,) and (alarms == label_test).mean() > .8
