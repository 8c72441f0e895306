# cause: api.keras3, api.graph-mode
# mentions: KerasTensor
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
def channel_attention(x, ratio=2):
    channels = x.shape[-1]
    squeeze = tf.reduce_mean(x, axis=[1, 2])
    excite = Dense(channels, activation='sigmoid', name='excite')(Dense(channels // ratio, activation='relu', name='squeeze')(squeeze))
    return x * tf.reshape(excite, [-1, 1, 1, channels])

def spatial_attention(x):
    avg_pool = tf.reduce_mean(x, axis=-1, keepdims=True)
    max_pool = tf.reduce_max(x, axis=-1, keepdims=True)
    gate = Conv2D(1, 3, padding='same', name='gate')(tf.concat([avg_pool, max_pool], axis=-1))
    return tf.multiply(x, tf.nn.sigmoid(gate))
# %%
def create_model(num_classes=10):
    inputs = Input(shape=X_train.shape[1:])
    x = Conv2D(4, 3, activation='relu', name='stem')(inputs)
    x = spatial_attention(channel_attention(x))
    outputs = Dense(num_classes, activation='softmax', name='head')(Flatten()(x))
    return Model(inputs, outputs, name='cbam_net')
# %%
model = create_model()
model.compile(optimizer='adam', loss='sparse_categorical_crossentropy', metrics=['accuracy'])
history = model.fit(X_train, y_train, epochs=2, batch_size=64, verbose=0)
# %% repair
def channel_attention(x, ratio=2):
    channels = x.shape[-1]
    squeeze = keras.ops.mean(x, axis=[1, 2])
    excite = Dense(channels, activation='sigmoid', name='excite')(Dense(channels // ratio, activation='relu', name='squeeze')(squeeze))
    return x * keras.ops.reshape(excite, [-1, 1, 1, channels])

def spatial_attention(x):
    avg_pool = keras.ops.mean(x, axis=-1, keepdims=True)
    max_pool = keras.ops.max(x, axis=-1, keepdims=True)
    gate = Conv2D(1, 3, padding='same', name='gate')(keras.ops.concatenate([avg_pool, max_pool], axis=-1))
    return keras.ops.multiply(x, keras.ops.sigmoid(gate))
model = create_model()
model.compile(optimizer='adam', loss='sparse_categorical_crossentropy', metrics=['accuracy'])
history = model.fit(X_train, y_train, epochs=2, batch_size=64, verbose=0)
# %% check
_L = model.get_layer; _x = _L('stem')(X_val).numpy()
_x = _x * _L('excite')(_L('squeeze')(_x.mean((1, 2)))).numpy()[:, None, None]
_x = _x * tf.sigmoid(_L('gate')(np.stack([_x.mean(-1), _x.max(-1)], -1))).numpy()
assert len(history.history['loss']) == 2 and np.allclose(_L('head')(_x.reshape(68, -1)), model(X_val), atol=1e-4)
