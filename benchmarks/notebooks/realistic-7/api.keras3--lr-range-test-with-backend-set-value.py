# cause: api.keras3, api.misuse
# mentions: .weights.h5
# %%
import os, glob, json, math, random
import numpy as np
import pandas as pd
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers
keras.utils.set_random_seed(42)
print(tf.__version__)
# %%
from sklearn.datasets import make_classification
X, y = make_classification(192, 8, random_state=0)
X = X.astype('float32')
# %%
def get_model():
    m = keras.Sequential([keras.Input((8,)), layers.Dense(12, activation='relu'), layers.Dense(1, activation='sigmoid')])
    m.compile(keras.optimizers.SGD(), 'binary_crossentropy')
    return m
model = get_model()
_w = model.get_weights()
# %%
from tensorflow.keras import backend as K
class LRFinder:
    """Leslie Smith's range test; leaves the model as it found it."""
    def __init__(self, model):
        self.model, self.lrs, self.losses = model, [], []
    def find(self, x, y, start_lr, end_lr, batch_size=16):
        n = len(x) // batch_size
        self.model.save_weights('tmp.h5')
        original_lr = K.get_value(self.model.optimizer.lr)
        for i, lr in enumerate(np.geomspace(start_lr, end_lr, n)):
            K.set_value(self.model.optimizer.lr, lr)
            s = slice(i * batch_size, (i + 1) * batch_size)
            self.losses.append(float(self.model.train_on_batch(x[s], y[s])))
            self.lrs.append(float(K.get_value(self.model.optimizer.lr)))
        self.model.load_weights('tmp.h5')
        K.set_value(self.model.optimizer.lr, original_lr)
# %%
finder = LRFinder(model)
finder.find(X, y, 1e-4, 1.0)
best_lr = finder.lrs[int(np.argmin(finder.losses))] / 10
# %% repair
from tensorflow.keras import backend as K
class LRFinder:
    """Leslie Smith's range test; leaves the model as it found it."""
    def __init__(self, model):
        self.model, self.lrs, self.losses = model, [], []
    def find(self, x, y, start_lr, end_lr, batch_size=16):
        n = len(x) // batch_size
        self.model.save_weights('tmp.weights.h5')
        original_lr = float(self.model.optimizer.learning_rate)
        for i, lr in enumerate(np.geomspace(start_lr, end_lr, n)):
            self.model.optimizer.learning_rate = float(lr)
            s = slice(i * batch_size, (i + 1) * batch_size)
            self.losses.append(float(self.model.train_on_batch(x[s], y[s])))
            self.lrs.append(float(self.model.optimizer.learning_rate))
        self.model.load_weights('tmp.weights.h5')
        self.model.optimizer.learning_rate = original_lr
finder = LRFinder(model)
finder.find(X, y, 1e-4, 1.0)
best_lr = finder.lrs[int(np.argmin(finder.losses))] / 10
# %% check
assert np.allclose(finder.lrs, np.geomspace(1e-4, 1, 12), rtol=1e-3) and np.isfinite(finder.losses).all()
assert int(model.optimizer.iterations) in (0, 12) and np.isclose(float(model.optimizer.learning_rate), .01)
assert all(np.allclose(a, b) for a, b in zip(_w, model.get_weights()))
