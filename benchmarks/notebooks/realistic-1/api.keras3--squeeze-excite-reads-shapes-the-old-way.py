# cause: api.keras3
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
def se_block(tensor, ratio=4):
    filters = tensor.get_shape().as_list()[-1]
    se = GlobalAveragePooling2D()(tensor)
    se = Dense(filters // ratio, activation='relu', use_bias=False)(se)
    se = Dense(filters, activation='sigmoid', use_bias=False)(se)
    return Multiply()([tensor, Reshape((1, 1, filters))(se)])

def head(tensor, n_classes):
    _, h, w, c = tensor.shape.as_list()
    x = Reshape((h * w * c,))(tensor)
    return Dense(n_classes, activation='softmax')(x)
# %%
def SENet(input_shape=(8, 8, 1), widths=(8, 12), n_classes=10):
    img = Input(shape=input_shape)
    x = img
    for w in widths:
        x = Conv2D(w, 3, strides=2, padding='same', activation='relu')(x)
        x = se_block(x)
    return Model(inputs=img, outputs=head(x, n_classes))
# %%
net = SENet()
net.compile(loss='sparse_categorical_crossentropy', optimizer=Adam(0.01), metrics=['accuracy'])
hist = net.fit(X_train, y_train, epochs=2, batch_size=64, validation_data=(X_val, y_val), verbose=0)
widths_by_layer = {l.name: l.output_shape[-1] for l in net.layers if isinstance(l, Conv2D)}
print(widths_by_layer)
# %% repair
def se_block(tensor, ratio=4):
    filters = tensor.shape[-1]
    se = GlobalAveragePooling2D()(tensor)
    se = Dense(filters // ratio, activation='relu', use_bias=False)(se)
    se = Dense(filters, activation='sigmoid', use_bias=False)(se)
    return Multiply()([tensor, Reshape((1, 1, filters))(se)])

def head(tensor, n_classes):
    _, h, w, c = tensor.shape
    x = Reshape((h * w * c,))(tensor)
    return Dense(n_classes, activation='softmax')(x)
net = SENet()
net.compile(loss='sparse_categorical_crossentropy', optimizer=Adam(0.01), metrics=['accuracy'])
hist = net.fit(X_train, y_train, epochs=2, batch_size=64, validation_data=(X_val, y_val), verbose=0)
widths_by_layer = {l.name: l.output.shape[-1] for l in net.layers if isinstance(l, Conv2D)}
print(widths_by_layer)
# %% check
assert len(hist.history['val_loss']) == 2 and list(widths_by_layer.values()) == [8, 12]
assert net.count_params() == 80 + 32 + 876 + 72 + 490
