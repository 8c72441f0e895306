# cause: api.misuse, model.loss-mismatch, api.keras3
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
def targets(y):
    return {'digit': y, 'is_even': (y % 2 == 0).astype('float32')}
# %%
def build_multitask():
    image = keras.Input((8, 8, 1), name='image')
    trunk = layers.Dense(16, activation='relu')(layers.Flatten()(image))
    digit = layers.Dense(10, activation='softmax', name='digit_out')(trunk)
    even = layers.Dense(1, activation='sigmoid', name='is_even_out')(trunk)
    return keras.Model(image, [digit, even])
model = build_multitask()
# %%
model.compile(optimizer=keras.optimizers.Adam(5e-3),
              loss={'digit': 'sparse_categorical_crossentropy', 'is_even': 'binary_crossentropy'},
              loss_weights={'digit': 1.0, 'is_even': 0.25})
# %%
history = model.fit(X_train, targets(y_train), validation_data=(X_val, targets(y_val)), epochs=2, batch_size=64, verbose=0)
pd.DataFrame(history.history)
# %% repair
def build_multitask():
    image = keras.Input((8, 8, 1), name='image')
    trunk = layers.Dense(16, activation='relu')(layers.Flatten()(image))
    digit = layers.Dense(10, activation='softmax', name='digit')(trunk)
    even = layers.Dense(1, activation='sigmoid', name='is_even')(trunk)
    return keras.Model(image, [digit, even])
model = build_multitask()
model.compile(optimizer=keras.optimizers.Adam(5e-3),
              loss={'digit': 'sparse_categorical_crossentropy', 'is_even': 'binary_crossentropy'},
              loss_weights={'digit': 1.0, 'is_even': 0.25})
history = model.fit(X_train, targets(y_train), validation_data=(X_val, targets(y_val)), epochs=2, batch_size=64, verbose=0)
pd.DataFrame(history.history)
# %% check
_p = sorted(tf.nest.flatten(model(X_val)), key=lambda t: -t.shape[-1])
_l = np.mean(keras.losses.sparse_categorical_crossentropy(y_val, _p[0])) + .25 * np.mean(keras.losses.binary_crossentropy((y_val % 2 == 0).astype('float32')[:, None], _p[1]))
assert len(history.history['val_loss']) == 2 and abs(history.history['val_loss'][-1] - _l) < 1e-3
