# cause: model.weights-mismatch
# mentions: 24, 12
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
from sklearn.datasets import load_wine
X, y = load_wine(return_X_y=True)
X = np.log1p(X).astype('float32')
# %%
def build_model(n_in, n_out, hidden=(12, 8), batch_norm=False):
    net = keras.Sequential([keras.Input((n_in,))])
    for units in hidden:
        net.add(layers.Dense(units))
        if batch_norm:
            net.add(layers.BatchNormalization(momentum=0.5))
        net.add(layers.ReLU())
    net.add(layers.Dense(n_out, activation='softmax'))
    return net
# %%
args = {'hidden': (24, 8), 'batch_norm': True, 'lr': 0.02, 'epochs': 3}
model = build_model(13, 3, hidden=args['hidden'], batch_norm=args['batch_norm'])
model.compile(keras.optimizers.Adam(args['lr']), 'sparse_categorical_crossentropy')
model.fit(X, y, epochs=args['epochs'], verbose=0)
model.save_weights('best.weights.h5')
_want = model(X[::20]).numpy()
del model
# %%
# what the web app will do
def load_predictor(path):
    net = build_model(13, 3)
    net.load_weights(path)
    return net
# %%
predictor = load_predictor('best.weights.h5')
proba = predictor.predict(X[::20], verbose=0)
print(proba.argmax(1))
# %% repair
# what the web app will do
def load_predictor(path):
    net = build_model(13, 3, hidden=args['hidden'], batch_norm=args['batch_norm'])
    net.load_weights(path)
    return net
predictor = load_predictor('best.weights.h5')
proba = predictor.predict(X[::20], verbose=0)
print(proba.argmax(1))
# %% check
assert np.allclose(proba, _want, atol=1e-5)
