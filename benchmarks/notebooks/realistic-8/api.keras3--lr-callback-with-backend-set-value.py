# cause: api.keras3, api.misuse
# mentions: learning_rate
# %%
import os, glob, math, warnings
warnings.filterwarnings('ignore')
import numpy as np
import pandas as pd
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers
from sklearn.model_selection import train_test_split
keras.utils.set_random_seed(42)
print(tf.__version__)
# %%
from sklearn.datasets import load_digits
digits = load_digits()
x_train, x_test, y_train, y_test = train_test_split(digits.images[:400], digits.target[:400], test_size=80, random_state=1)
x_train, x_test = x_train.astype('float32') / 16, x_test.astype('float32') / 16
print(x_train.shape, y_train.shape)
# %%
import tensorflow.keras.backend as K
class HalveLR(keras.callbacks.Callback):
    def __init__(self):
        super().__init__()
        self.rates = []
    def on_epoch_end(self, epoch, logs=None):
        lr = float(K.get_value(self.model.optimizer.lr))
        self.rates.append(lr)
        K.set_value(self.model.optimizer.lr, lr * 0.5)
# %%
config = {'units': 16, 'lr': 0.02, 'epochs': 3}
def make_model(cfg):
    m = keras.Sequential([layers.Flatten(input_shape=(8, 8)), layers.Dense(cfg['units'], activation='relu'), layers.Dense(10, activation='softmax')])
    m.compile(keras.optimizers.Adam(cfg['lr']), 'sparse_categorical_crossentropy')
    return m
# %%
model = make_model(config)
halve = HalveLR()
history = model.fit(x_train, y_train, epochs=config['epochs'], callbacks=[halve], verbose=0)
model.save('digits_model')
# %% repair
import tensorflow.keras.backend as K
class HalveLR(keras.callbacks.Callback):
    def __init__(self):
        super().__init__()
        self.rates = []
    def on_epoch_end(self, epoch, logs=None):
        lr = float(self.model.optimizer.learning_rate)
        self.rates.append(lr)
        self.model.optimizer.learning_rate = lr * 0.5
model = make_model(config)
halve = HalveLR()
history = model.fit(x_train, y_train, epochs=config['epochs'], callbacks=[halve], verbose=0)
model.save('digits_model.keras')
# %% check
assert np.allclose(halve.rates, [.02, .01, .005]) and glob.glob('digits_model*')
