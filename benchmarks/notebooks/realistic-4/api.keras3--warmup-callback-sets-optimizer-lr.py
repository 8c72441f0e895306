# cause: api.keras3, api.misuse
# %%
import os, gc, glob, json, math, random, warnings
warnings.filterwarnings('ignore')
import numpy as np
import pandas as pd
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers
from sklearn.model_selection import train_test_split, KFold, StratifiedKFold
print(tf.__version__)
# %%
SEED = 7
keras.utils.set_random_seed(SEED)
# %%
from sklearn.datasets import load_digits
digits = load_digits()
x_train, x_test, y_train, y_test = train_test_split(digits.images[:400].astype('float32') / 16, digits.target[:400], test_size=80, random_state=1, stratify=digits.target[:400])
print(x_train.shape, y_train.shape)
# %%
from tensorflow.keras import backend as K
class WarmUp(keras.callbacks.Callback):
    def __init__(self, peak, epochs):
        super().__init__()
        self.peak, self.n, self.lrs = peak, epochs, []
    def on_epoch_begin(self, epoch, logs=None):
        K.set_value(self.model.optimizer.lr, self.peak * min(1, (epoch + 1) / self.n))
    def on_epoch_end(self, epoch, logs=None):
        self.lrs.append(float(K.get_value(self.model.optimizer.lr)))
# %%
net = keras.Sequential([layers.Input((8, 8)), layers.Conv1D(8, 3, activation='relu'), layers.Flatten(), layers.Dense(10, activation='softmax')])
net.compile('adam', 'sparse_categorical_crossentropy')
warm = WarmUp(0.012, 3)
# %%
%%time
history = net.fit(x_train, y_train, epochs=4, callbacks=[warm], verbose=0)
# %% repair
from tensorflow.keras import backend as K
class WarmUp(keras.callbacks.Callback):
    def __init__(self, peak, epochs):
        super().__init__()
        self.peak, self.n, self.lrs = peak, epochs, []
    def on_epoch_begin(self, epoch, logs=None):
        self.model.optimizer.learning_rate.assign(self.peak * min(1, (epoch + 1) / self.n))
    def on_epoch_end(self, epoch, logs=None):
        self.lrs.append(float(self.model.optimizer.learning_rate))
net = keras.Sequential([layers.Input((8, 8)), layers.Conv1D(8, 3, activation='relu'), layers.Flatten(), layers.Dense(10, activation='softmax')])
net.compile('adam', 'sparse_categorical_crossentropy')
warm = WarmUp(0.012, 3)
history = net.fit(x_train, y_train, epochs=4, callbacks=[warm], verbose=0)
# %% check
assert np.allclose(warm.lrs, [.004, .008, .012, .012]) and abs(float(net.optimizer.learning_rate) - .012) < 1e-6
