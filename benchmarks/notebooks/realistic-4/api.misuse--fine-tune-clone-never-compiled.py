# cause: api.misuse
# %%
import os, gc, glob, json, math, random, warnings
warnings.filterwarnings('ignore')
import numpy as np
import pandas as pd
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers
from sklearn.model_selection import train_test_split, KFold, StratifiedKFold
print(tf.__version__)
# %%
SEED = 7
keras.utils.set_random_seed(SEED)
# %%
from sklearn.datasets import load_digits
digits = load_digits()
x_train, x_test, y_train, y_test = train_test_split(digits.images[:400].astype('float32') / 16, digits.target[:400], test_size=80, random_state=1, stratify=digits.target[:400])
print(x_train.shape, y_train.shape)
# %%
def compile_model(m, lr):
    m.compile(keras.optimizers.Adam(lr), 'sparse_categorical_crossentropy', metrics=['accuracy'])
def make_net():
    return keras.Sequential([layers.Input((8, 8)), layers.Flatten(), layers.Dense(24, activation='relu'), layers.Dense(10, activation='softmax')])
base = make_net()
compile_model(base, 2e-2)
base.fit(x_train, y_train, epochs=4, verbose=0)
# %%
# stage 2: a copy with the first layer frozen
FT_LR = 1e-4
tuned = make_net()
tuned.set_weights(base.get_weights())
tuned.layers[1].trainable = False
# %%
history = tuned.fit(x_train, y_train, epochs=2, verbose=0)
loss, acc = tuned.evaluate(x_test, y_test, verbose=0)
# %% repair
compile_model(tuned, FT_LR)
history = tuned.fit(x_train, y_train, epochs=2, verbose=0)
loss, acc = tuned.evaluate(x_test, y_test, verbose=0)
# %% check
assert acc > .75 and abs(float(tuned.optimizer.learning_rate) - 1e-4) < 1e-8
assert np.array_equal(tuned.get_weights()[0], base.get_weights()[0]) and not np.array_equal(tuned.get_weights()[2], base.get_weights()[2])
