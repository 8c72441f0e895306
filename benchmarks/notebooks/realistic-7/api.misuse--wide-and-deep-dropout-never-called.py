# cause: api.misuse
# mentions: Dropout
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
from sklearn.datasets import load_diabetes
from sklearn.preprocessing import scale
X, y = load_diabetes(return_X_y=True)
X, y = scale(X[:200]).astype('float32'), scale(y[:200]).astype('float32')
X_wide, X_deep = X[:, :4], X[:, 2:]
# %%
params = dict(hidden=[16, 8], dropout=0.25, lr=0.01, epochs=3)
# %%
def wide_and_deep(hidden, dropout, **_):
    input_wide = keras.Input(shape=[4], name='wide')
    input_deep = keras.Input(shape=[8], name='deep')
    x = input_deep
    for units in hidden:
        x = layers.Dense(units, activation='relu')(x)
    x = layers.Dropout(dropout)
    x = layers.Dense(6, activation='relu')(x)
    concat = layers.Concatenate([input_wide, x])
    output = layers.Dense(1, name='progression')(concat)
    return keras.Model(inputs=[input_wide, input_deep], outputs=output)
# %%
model = wide_and_deep(**params)
model.compile(loss='mse', optimizer=keras.optimizers.Adam(params['lr']))
history = model.fit({'wide': X_wide, 'deep': X_deep}, y, epochs=params['epochs'], validation_split=0.2, verbose=0)
# %% repair
def wide_and_deep(hidden, dropout, **_):
    input_wide = keras.Input(shape=[4], name='wide')
    input_deep = keras.Input(shape=[8], name='deep')
    x = input_deep
    for units in hidden:
        x = layers.Dense(units, activation='relu')(x)
    x = layers.Dropout(dropout)(x)
    x = layers.Dense(6, activation='relu')(x)
    concat = layers.Concatenate()([input_wide, x])
    output = layers.Dense(1, name='progression')(concat)
    return keras.Model(inputs=[input_wide, input_deep], outputs=output)
model = wide_and_deep(**params)
model.compile(loss='mse', optimizer=keras.optimizers.Adam(params['lr']))
history = model.fit({'wide': X_wide, 'deep': X_deep}, y, epochs=params['epochs'], validation_split=0.2, verbose=0)
# %% check
assert len(history.history['val_loss']) == 3 and [l.rate for l in model.layers if isinstance(l, layers.Dropout)] == [.25]
assert [l.units for l in model.layers if isinstance(l, layers.Dense)] == [16, 8, 6, 1] and model.get_layer('progression').kernel.shape[0] == 10
