# cause: api.keras3
# %%
import os, glob, json
import numpy as np
import pandas as pd
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers
keras.utils.set_random_seed(42)
print(tf.__version__)
# %%
# stands in for the data set: three kinds of 12x12 grey pictures
_r = np.random.default_rng(3)
_y = _r.permutation(np.arange(180) % 3)
_x = _r.integers(0, 60, (180, 12, 12))
for _i, _k in enumerate(_y):
    _x[_i, 4 * _k:4 * _k + 4] += 180
np.savez('glyphs.npz', x=_x.astype('uint8'), y=_y)
# %%
raw = np.load('glyphs.npz')
x_train, y_train, x_test, y_test = raw['x'][:144], raw['y'][:144], raw['x'][144:], raw['y'][144:]
print(x_train.shape, np.bincount(y_train))
# %%
x_train, x_test = x_train / 255., x_test / 255.
# %%
from tensorflow.keras import backend as K
class CosineRestarts(keras.callbacks.Callback):
    def __init__(self, top, period):
        super().__init__()
        self.top, self.period, self.rates = top, period, []
    def on_epoch_begin(self, epoch, logs=None):
        K.set_value(self.model.optimizer.lr, self.top * (1 + np.cos(np.pi * (epoch % self.period) / self.period)) / 2)
    def on_epoch_end(self, epoch, logs=None):
        self.rates.append(float(K.get_value(self.model.optimizer.lr)))
# %%
model = keras.Sequential([layers.Input((12, 12)), layers.Flatten(), layers.Dense(3, activation='softmax')])
model.compile('adam', 'sparse_categorical_crossentropy', metrics=['accuracy'])
# %%
sched = CosineRestarts(top=.02, period=3)
history = model.fit(x_train, y_train, epochs=5, batch_size=16, callbacks=[sched], verbose=0)
test_loss, test_acc = model.evaluate(x_test, y_test, verbose=0)
print(sched.rates, test_acc)
# %% repair
class CosineRestarts(keras.callbacks.Callback):
    def __init__(self, top, period):
        super().__init__()
        self.top, self.period, self.rates = top, period, []
    def on_epoch_begin(self, epoch, logs=None):
        self.model.optimizer.learning_rate = float(self.top * (1 + np.cos(np.pi * (epoch % self.period) / self.period)) / 2)
    def on_epoch_end(self, epoch, logs=None):
        self.rates.append(float(self.model.optimizer.learning_rate.numpy()))
sched = CosineRestarts(top=.02, period=3)
history = model.fit(x_train, y_train, epochs=5, batch_size=16, callbacks=[sched], verbose=0)
test_loss, test_acc = model.evaluate(x_test, y_test, verbose=0)
print(sched.rates, test_acc)
# %% check
assert np.allclose(sched.rates, [.02, .015, .005, .02, .015], atol=1e-6) and test_acc > .8
assert abs(float(model.optimizer.learning_rate) - .015) < 1e-6
