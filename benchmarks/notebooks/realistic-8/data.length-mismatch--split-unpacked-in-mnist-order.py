# cause: data.length-mismatch
# mentions: y_train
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
from sklearn.datasets import load_breast_cancer
from sklearn.preprocessing import StandardScaler
X, y = load_breast_cancer(return_X_y=True)
X = StandardScaler().fit_transform(X[:300]); y = y[:300]
# %%
X_train, y_train, X_test, y_test = train_test_split(X, y, test_size=.25, random_state=4)
# %%
model = keras.Sequential([layers.Dense(8, activation='relu', input_shape=(30,)), layers.Dropout(.1), layers.Dense(1, activation='sigmoid')])
model.compile(keras.optimizers.Adam(.02), 'binary_crossentropy', metrics=['accuracy'])
# %%
history = model.fit(X_train, y_train, epochs=4, verbose=0)
test_loss, test_acc = model.evaluate(X_test, y_test, verbose=0)
# %% repair
X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=.25, random_state=4)
history = model.fit(X_train, y_train, epochs=4, verbose=0)
test_loss, test_acc = model.evaluate(X_test, y_test, verbose=0)
# %% check
assert test_acc > .85 and X_train.shape == (225, 30) and X_test.shape == (75, 30)
assert not set(map(bytes, X_train)) & set(map(bytes, X_test))
