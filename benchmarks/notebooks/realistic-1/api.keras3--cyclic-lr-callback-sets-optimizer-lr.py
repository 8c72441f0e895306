# cause: api.keras3
# mentions: learning_rate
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
import tensorflow.keras.backend as K
from tensorflow.keras.callbacks import Callback

class CyclicLR(Callback):
    """Triangular policy, copied from an old kernel."""
    def __init__(self, base_lr=0.001, max_lr=0.006, step_size=2000.):
        super(CyclicLR, self).__init__()
        self.base_lr, self.max_lr, self.step_size = base_lr, max_lr, step_size
        self.clr_iterations = 0.
        self.history = {}
    def clr(self):
        cycle = np.floor(1 + self.clr_iterations / (2 * self.step_size))
        x = np.abs(self.clr_iterations / self.step_size - 2 * cycle + 1)
        return self.base_lr + (self.max_lr - self.base_lr) * np.maximum(0, 1 - x)
    def on_train_begin(self, logs={}):
        K.set_value(self.model.optimizer.lr, self.base_lr)
    def on_batch_end(self, batch, logs=None):
        self.history.setdefault('lr', []).append(K.get_value(self.model.optimizer.lr))
        self.clr_iterations += 1
        K.set_value(self.model.optimizer.lr, self.clr())
# %%
model = Sequential([Input((8, 8, 1)), Flatten(), Dense(24, activation='relu'), Dense(10, activation='softmax')])
model.compile(Adam(), 'sparse_categorical_crossentropy', metrics=['acc'])
clr = CyclicLR(base_lr=0.002, max_lr=0.02, step_size=6.)
# %%
history = model.fit(X_train, y_train, batch_size=64, epochs=2, validation_data=(X_val, y_val), callbacks=[clr], verbose=0)
print('peak lr', max(clr.history['lr']))
# %% repair
import tensorflow.keras.backend as K
from tensorflow.keras.callbacks import Callback

class CyclicLR(Callback):
    """Triangular policy, copied from an old kernel."""
    def __init__(self, base_lr=0.001, max_lr=0.006, step_size=2000.):
        super(CyclicLR, self).__init__()
        self.base_lr, self.max_lr, self.step_size = base_lr, max_lr, step_size
        self.clr_iterations = 0.
        self.history = {}
    def clr(self):
        cycle = np.floor(1 + self.clr_iterations / (2 * self.step_size))
        x = np.abs(self.clr_iterations / self.step_size - 2 * cycle + 1)
        return self.base_lr + (self.max_lr - self.base_lr) * np.maximum(0, 1 - x)
    def on_train_begin(self, logs={}):
        self.model.optimizer.learning_rate.assign(self.base_lr)
    def on_batch_end(self, batch, logs=None):
        self.history.setdefault('lr', []).append(float(self.model.optimizer.learning_rate))
        self.clr_iterations += 1
        self.model.optimizer.learning_rate.assign(self.clr())
clr = CyclicLR(base_lr=0.002, max_lr=0.02, step_size=6.)
history = model.fit(X_train, y_train, batch_size=64, epochs=2, validation_data=(X_val, y_val), callbacks=[clr], verbose=0)
print('peak lr', max(clr.history['lr']))
# %% check
assert len(history.history['loss']) == 2
assert np.allclose([float(v) for v in clr.history['lr']], [.002 + .003 * k for k in (0, 1, 2, 3, 4, 5, 6, 5, 4, 3)], atol=1e-6)
assert abs(float(model.optimizer.learning_rate) - .008) < 1e-6
