# cause: data.not-numeric, model.dtype
# mentions: x_train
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
# stands in for fer2013.csv
_r = np.random.default_rng(0); _y = _r.integers(0, 3, 150)
_p = _r.integers(0, 100, (150, 6, 6)); _p[np.arange(150), _y * 2] += 150
pd.DataFrame({'emotion': _y, 'pixels': [' '.join(map(str, a.ravel())) for a in _p], 'Usage': ['Training'] * 120 + ['PublicTest'] * 30}).to_csv('fer.csv', index=False)
# %%
data = pd.read_csv('fer.csv')
def prepare(usage):
    part = data[data.Usage == usage]
    x = np.array([p.split(' ') for p in part.pixels])
    return x.reshape(-1, 6, 6, 1), part.emotion.values
x_train, y_train = prepare('Training')
x_val, y_val = prepare('PublicTest')
# %%
model = keras.Sequential([keras.Input((6, 6, 1)), layers.Rescaling(1 / 255), layers.Conv2D(4, 3, activation='relu'), layers.Flatten(), layers.Dense(3, activation='softmax')])
model.compile(keras.optimizers.Adam(.03), 'categorical_crossentropy', metrics=['accuracy'])
# %%
history = model.fit(x_train, y_train, validation_data=(x_val, y_val), epochs=5, verbose=0)
# %% repair
x_train, x_val = x_train.astype('float32'), x_val.astype('float32')
y_train, y_val = keras.utils.to_categorical(y_train, 3), keras.utils.to_categorical(y_val, 3)
history = model.fit(x_train, y_train, validation_data=(x_val, y_val), epochs=5, verbose=0)
# %% check
assert len(history.history['loss']) == 5 and history.history['val_accuracy'][-1] > .85
