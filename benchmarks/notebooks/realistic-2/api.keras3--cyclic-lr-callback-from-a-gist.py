# cause: api.keras3
# %%
import os, gc, re, json, math, glob, random, warnings
import numpy as np # linear algebra
import pandas as pd # data processing, CSV file I/O
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers
warnings.simplefilter('ignore')
print('TensorFlow', tf.__version__)
# %%
SEED = 2024
def set_seed(seed):
    os.environ['PYTHONHASHSEED'] = str(seed)
    keras.utils.set_random_seed(seed)
set_seed(SEED)
# %%
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
digits = load_digits()
X_all = (digits.images[:260] / 16).astype('float32').reshape(-1, 8, 8, 1)
X_train, X_val, y_train, y_val = train_test_split(X_all, digits.target[:260], test_size=68, random_state=3, stratify=digits.target[:260])
print('train', X_train.shape, 'val', X_val.shape)
# %%
import tensorflow.keras.backend as K
from tensorflow.keras.callbacks import Callback

class CyclicLR(Callback):
    """Triangular cyclical learning rate."""
    def __init__(self, base_lr=0.001, max_lr=0.006, step_size=2000.):
        super(CyclicLR, self).__init__()
        self.base_lr, self.max_lr, self.step_size = base_lr, max_lr, step_size
        self.clr_iterations = 0.
        self.history = {}

    def clr(self):
        cycle = np.floor(1 + self.clr_iterations / (2 * self.step_size))
        x = np.abs(self.clr_iterations / self.step_size - 2 * cycle + 1)
        return self.base_lr + (self.max_lr - self.base_lr) * np.maximum(0, (1 - x))

    def on_train_begin(self, logs={}):
        K.set_value(self.model.optimizer.lr, self.base_lr)

    def on_batch_end(self, batch, logs=None):
        self.clr_iterations += 1
        self.history.setdefault('lr', []).append(K.get_value(self.model.optimizer.lr))
        K.set_value(self.model.optimizer.lr, self.clr())
# %%
model = keras.Sequential([layers.Input((8, 8, 1)), layers.Flatten(), layers.Dense(16, activation='relu'), layers.Dense(10, activation='softmax')])
model.compile(keras.optimizers.SGD(momentum=0.9), 'sparse_categorical_crossentropy', metrics=['acc'])
clr = CyclicLR(base_lr=0.01, max_lr=0.05, step_size=4.)
# %%
%%time
history = model.fit(X_train, y_train, batch_size=48, epochs=2, validation_data=(X_val, y_val), callbacks=[clr], verbose=2)
# %% repair
import tensorflow.keras.backend as K
from tensorflow.keras.callbacks import Callback

class CyclicLR(Callback):
    """Triangular cyclical learning rate."""
    def __init__(self, base_lr=0.001, max_lr=0.006, step_size=2000.):
        super(CyclicLR, self).__init__()
        self.base_lr, self.max_lr, self.step_size = base_lr, max_lr, step_size
        self.clr_iterations = 0.
        self.history = {}

    def clr(self):
        cycle = np.floor(1 + self.clr_iterations / (2 * self.step_size))
        x = np.abs(self.clr_iterations / self.step_size - 2 * cycle + 1)
        return self.base_lr + (self.max_lr - self.base_lr) * np.maximum(0, (1 - x))

    def on_train_begin(self, logs={}):
        self.model.optimizer.learning_rate.assign(self.base_lr)

    def on_batch_end(self, batch, logs=None):
        self.clr_iterations += 1
        self.history.setdefault('lr', []).append(float(self.model.optimizer.learning_rate))
        self.model.optimizer.learning_rate.assign(self.clr())
clr = CyclicLR(base_lr=0.01, max_lr=0.05, step_size=4.)
history = model.fit(X_train, y_train, batch_size=48, epochs=2, validation_data=(X_val, y_val), callbacks=[clr], verbose=2)
# %% check
assert len(history.history['val_acc']) == 2
assert np.allclose([float(v) for v in clr.history['lr']], [.01, .02, .03, .04, .05, .04, .03, .02], atol=1e-6), clr.history
