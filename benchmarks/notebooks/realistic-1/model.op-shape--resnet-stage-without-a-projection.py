# cause: model.op-shape
# mentions: 8, 16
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
def residual_block(x, filters, stride=1):
    shortcut = x
    y = Conv2D(filters, 3, strides=stride, padding='same', activation='relu')(x)
    y = Conv2D(filters, 3, padding='same')(y)
    return Activation('relu')(Add()([shortcut, y]))
# %%
STAGES = [(8, 1), (16, 2)]   # (filters, stride)
def tiny_resnet(shape=(8, 8, 1), classes=10):
    X_input = Input(shape)
    X = Conv2D(8, 3, padding='same', activation='relu', name='stem')(X_input)
    for filters, stride in STAGES:
        X = residual_block(X, filters, stride)
    X = Flatten(name='flat')(X)
    return Model(X_input, Dense(classes, activation='softmax')(X), name='TinyResNet')
# %%
model = tiny_resnet()
model.compile(optimizer=Adam(0.005), loss='sparse_categorical_crossentropy', metrics=['accuracy'])
history = model.fit(X_train, y_train, validation_data=(X_val, y_val), epochs=2, batch_size=64, verbose=0)
# %% repair
def residual_block(x, filters, stride=1):
    shortcut = x if stride == 1 and x.shape[-1] == filters else Conv2D(filters, 1, strides=stride)(x)
    y = Conv2D(filters, 3, strides=stride, padding='same', activation='relu')(x)
    y = Conv2D(filters, 3, padding='same')(y)
    return Activation('relu')(Add()([shortcut, y]))
model = tiny_resnet()
model.compile(optimizer=Adam(0.005), loss='sparse_categorical_crossentropy', metrics=['accuracy'])
history = model.fit(X_train, y_train, validation_data=(X_val, y_val), epochs=2, batch_size=64, verbose=0)
# %% check
assert len(history.history['val_loss']) == 2 and np.isfinite(history.history['loss']).all()
assert model.get_layer('flat').output.shape[-1] == 4 * 4 * 16
assert sum(isinstance(l, tf.keras.layers.Add) for l in model.layers) == 2
