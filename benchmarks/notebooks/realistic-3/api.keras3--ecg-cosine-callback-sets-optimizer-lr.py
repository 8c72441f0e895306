# cause: api.keras3, api.misuse
# mentions: lr
# %%
# This Python 3 environment comes with many helpful analytics libraries installed
import numpy as np # linear algebra
import pandas as pd # data processing, CSV file I/O (e.g. pd.read_csv)
import os, gc, glob, json, math, random
# %%
import tensorflow as tf
import keras
from keras import layers
try:
    import matplotlib.pyplot as plt
except ImportError:
    plt = None
print('Num GPUs Available:', len(tf.config.list_physical_devices('GPU')))
# %%
def set_seed(seed):
    random.seed(seed)
    np.random.seed(seed)
    keras.utils.set_random_seed(seed)
SEED = 2024
set_seed(SEED)
# %%
# stands in for the input data
_r = np.random.default_rng(1)
_y = _r.integers(0, 3, 96)
pd.DataFrame(np.c_[np.sin(np.arange(32) * (_y[:, None] + 1) / 4) + _r.normal(0, .2, (96, 32)), _y]).to_csv('beats_train.csv', header=False, index=False)
# %%
df = pd.read_csv('beats_train.csv', header=None)
X, y = df.iloc[:, :-1].values[..., None], df.iloc[:, -1].astype(int).values
df[32].value_counts()
# %%
import tensorflow.keras.backend as K
class CosineAnnealing(keras.callbacks.Callback):
    def __init__(self, T_max, eta_max, eta_min=0.):
        super().__init__()
        self.T_max, self.eta_max, self.eta_min = T_max, eta_max, eta_min
    def on_epoch_begin(self, epoch, logs=None):
        lr = self.eta_min + (self.eta_max - self.eta_min) * (1 + math.cos(math.pi * epoch / self.T_max)) / 2
        K.set_value(self.model.optimizer.lr, lr)
    def on_epoch_end(self, epoch, logs=None):
        logs['lr'] = float(K.get_value(self.model.optimizer.lr))
# %%
model = keras.Sequential([layers.Input((32, 1)), layers.Conv1D(6, 5, activation='relu'), layers.GlobalMaxPooling1D(), layers.Dense(3, activation='softmax')])
model.compile('adam', 'sparse_categorical_crossentropy', metrics=['accuracy'])
callbacks = [CosineAnnealing(T_max=3, eta_max=.02)]
# %%
history = model.fit(X, y, epochs=3, batch_size=32, callbacks=callbacks, verbose=0)
log = pd.DataFrame(history.history)
# %% repair
import tensorflow.keras.backend as K
class CosineAnnealing(keras.callbacks.Callback):
    def __init__(self, T_max, eta_max, eta_min=0.):
        super().__init__()
        self.T_max, self.eta_max, self.eta_min = T_max, eta_max, eta_min
    def on_epoch_begin(self, epoch, logs=None):
        lr = self.eta_min + (self.eta_max - self.eta_min) * (1 + math.cos(math.pi * epoch / self.T_max)) / 2
        self.model.optimizer.learning_rate.assign(lr)
    def on_epoch_end(self, epoch, logs=None):
        logs['lr'] = float(self.model.optimizer.learning_rate)
model = keras.Sequential([layers.Input((32, 1)), layers.Conv1D(6, 5, activation='relu'), layers.GlobalMaxPooling1D(), layers.Dense(3, activation='softmax')])
model.compile('adam', 'sparse_categorical_crossentropy', metrics=['accuracy'])
callbacks = [CosineAnnealing(T_max=3, eta_max=.02)]
history = model.fit(X, y, epochs=3, batch_size=32, callbacks=callbacks, verbose=0)
log = pd.DataFrame(history.history)
# %% check
assert np.allclose(log['lr' if 'lr' in log else 'learning_rate'], [.02, .015, .005], atol=1e-6)
assert abs(float(model.optimizer.learning_rate) - .005) < 1e-6
