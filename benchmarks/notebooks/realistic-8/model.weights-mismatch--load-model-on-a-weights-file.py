# cause: model.weights-mismatch, api.misuse, api.keras3
# mentions: load_weights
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
def create_model():
    m = keras.Sequential([keras.Input((8, 8)), layers.Flatten(), layers.Dense(16, activation='relu'), layers.Dense(10, activation='softmax')])
    m.compile(keras.optimizers.Adam(.02), 'sparse_categorical_crossentropy', metrics=['accuracy'])
    return m
checkpoint_path = 'best.weights.h5'
cb = keras.callbacks.ModelCheckpoint(checkpoint_path, save_weights_only=True, save_best_only=True)
history = create_model().fit(x_train, y_train, validation_data=(x_test, y_test), epochs=3, callbacks=[cb], verbose=0)
_best = min(history.history['val_loss'])
# %%
best_model = keras.models.load_model(checkpoint_path)
loss, acc = best_model.evaluate(x_test, y_test, verbose=0)
# %% repair
best_model = create_model()
best_model.load_weights(checkpoint_path)
loss, acc = best_model.evaluate(x_test, y_test, verbose=0)
# %% check
assert np.isclose(loss, _best, rtol=1e-4)
