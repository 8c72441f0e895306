# cause: api.misuse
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
from sklearn.datasets import load_wine
from sklearn.preprocessing import MinMaxScaler
wine = load_wine()
X_train, X_test, y_train, y_test = train_test_split(MinMaxScaler().fit_transform(wine.data), keras.utils.to_categorical(wine.target), random_state=0)
# %%
params = {'hidden': [12, 6], 'activation': 'leakyrelu', 'init': 'he_normal', 'loss': 'categorical_cross_entropy', 'epochs': 3}
# %%
def build(p):
    net = Sequential([Input((13,))])
    for n in p['hidden']:
        net.add(Dense(n, activation=p['activation'], kernel_initializer=p['init']))
    net.add(Dense(3, activation='softmax'))
    net.compile(optimizer='adam', loss=p['loss'], metrics=['accuracy'])
    return net
# %%
net = build(params)
history = net.fit(X_train, y_train, epochs=params['epochs'], batch_size=16, verbose=0)
test_loss, test_acc = net.evaluate(X_test, y_test, verbose=0)
print('Test accuracy:', test_acc)
# %% repair
params.update(activation='leaky_relu', loss='categorical_crossentropy')
net = build(params)
history = net.fit(X_train, y_train, epochs=params['epochs'], batch_size=16, verbose=0)
test_loss, test_acc = net.evaluate(X_test, y_test, verbose=0)
print('Test accuracy:', test_acc)
# %% check
assert len(history.history['loss']) == 3
assert abs(test_loss - np.mean(keras.losses.categorical_crossentropy(y_test, net(X_test)))) < 1e-3
_acts = [type(l).__name__ + getattr(getattr(l, 'activation', None), '__name__', type(getattr(l, 'activation', None)).__name__) for l in net.layers]
assert sum('leaky' in a.lower() for a in _acts) == 2, _acts
