# cause: data.python-callback, api.keras3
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
class PairGenerator(keras.utils.Sequence):
    def __init__(self, images, labels, batch_size=32):
        self.images, self.labels, self.batch_size = images, labels, batch_size
        self.partner = np.random.RandomState(0).permutation(len(images))

    def __len__(self):
        return len(self.images) // self.batch_size

    def __getitem__(self, i):
        a = np.arange(i * self.batch_size, (i + 1) * self.batch_size)
        b = self.partner[a]
        return [self.images[a], self.images[b]], (self.labels[a] == self.labels[b]).astype('float32')

train_pairs, val_pairs = PairGenerator(X_train, y_train), PairGenerator(X_val, y_val)
(left, right), same = train_pairs[0]
print(left.shape, right.shape, same.mean())
# %%
tower = Sequential([Input((8, 8, 1)), Flatten(), Dense(8, activation='relu')], name='tower')
in_a, in_b = Input((8, 8, 1)), Input((8, 8, 1))
distance = layers.Lambda(lambda t: tf.abs(t[0] - t[1]))([tower(in_a), tower(in_b)])
siamese = Model([in_a, in_b], Dense(1, activation='sigmoid')(distance))
siamese.compile(loss='binary_crossentropy', optimizer='adam')
# %%
history = siamese.fit(train_pairs, validation_data=val_pairs, epochs=2, verbose=0)
# %% repair
class PairGenerator(keras.utils.Sequence):
    def __init__(self, images, labels, batch_size=32):
        self.images, self.labels, self.batch_size = images, labels, batch_size
        self.partner = np.random.RandomState(0).permutation(len(images))

    def __len__(self):
        return len(self.images) // self.batch_size

    def __getitem__(self, i):
        a = np.arange(i * self.batch_size, (i + 1) * self.batch_size)
        b = self.partner[a]
        return (self.images[a], self.images[b]), (self.labels[a] == self.labels[b]).astype('float32')

train_pairs, val_pairs = PairGenerator(X_train, y_train), PairGenerator(X_val, y_val)
(left, right), same = train_pairs[0]
print(left.shape, right.shape, same.mean())
history = siamese.fit(train_pairs, validation_data=val_pairs, epochs=2, verbose=0)
# %% check
assert len(history.history['val_loss']) == 2 and int(siamese.optimizer.iterations) == 12
_l = [np.mean(keras.losses.binary_crossentropy(val_pairs[i][1][:, None], siamese(list(val_pairs[i][0])))) for i in range(2)]
assert abs(np.mean(_l) - history.history['val_loss'][-1]) < 1e-4
