# cause: model.input-shape
# %%
import os, glob, json, random
import numpy as np
import pandas as pd
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers
# %%
SEED = 7
keras.utils.set_random_seed(SEED)
rng = np.random.default_rng(SEED)
# %%
kinds = np.arange(100) % 2
beats = (np.sin(np.arange(20) * (1 + kinds[:, None]) / 3) + rng.normal(0, .1, (100, 20))).astype('float32')
# %%
from sklearn.model_selection import train_test_split
X_train, X_test, y_train, y_test = train_test_split(beats, kinds, random_state=0)
# %%
model = keras.Sequential([layers.Conv1D(6, 5, activation='relu'), layers.MaxPooling1D(), layers.Flatten(), layers.Dense(2, activation='softmax')])
model.compile(keras.optimizers.Adam(.03), 'categorical_crossentropy', metrics=['accuracy'])
# %%
history = model.fit(X_train, y_train, epochs=5, verbose=0)
loss, acc = model.evaluate(X_test, y_test)
pred = model.predict(X_test).argmax(1)
# %% repair
X_train, X_test = X_train[..., None], X_test[..., None]
model = keras.Sequential([layers.Conv1D(6, 5, activation='relu'), layers.MaxPooling1D(), layers.Flatten(), layers.Dense(2, activation='softmax')])
model.compile(keras.optimizers.Adam(.03), 'sparse_categorical_crossentropy', metrics=['accuracy'])
history = model.fit(X_train, y_train, epochs=5, verbose=0)
loss, acc = model.evaluate(X_test, y_test)
pred = model.predict(X_test).argmax(1)
# %% check
assert acc > .9 and (pred == kinds[train_test_split(np.arange(100), random_state=0)[1]]).mean() > .9
