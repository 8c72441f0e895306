# cause: model.input-shape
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
rng = np.random.default_rng(0)
_y = rng.integers(0, 3, 180)
pd.DataFrame(np.c_[np.sin(np.outer(_y + 1, np.arange(20)) * .6) + rng.normal(0, .2, (180, 20)), _y]).to_csv('beats.csv', header=False, index=False)
# %%
beats = pd.read_csv('beats.csv', header=None)
X_train, X_test, y_train, y_test = train_test_split(beats.iloc[:, :-1].values, keras.utils.to_categorical(beats.iloc[:, -1]), random_state=0)
# %%
model = keras.Sequential()
model.add(layers.Conv1D(6, 5, activation='relu'))
model.add(layers.MaxPooling1D(2))
model.add(layers.Flatten())
model.add(layers.Dense(3, activation='softmax'))
model.compile(keras.optimizers.Adam(.02), 'sparse_categorical_crossentropy', metrics=['accuracy'])
# %%
model.fit(X_train, y_train, epochs=4, verbose=0)
score = model.evaluate(X_test, y_test, verbose=0)
# %% repair
X_train, X_test = X_train[..., None], X_test[..., None]
model = keras.Sequential()
model.add(layers.Conv1D(6, 5, activation='relu'))
model.add(layers.MaxPooling1D(2))
model.add(layers.Flatten())
model.add(layers.Dense(3, activation='softmax'))
model.compile(keras.optimizers.Adam(.02), 'categorical_crossentropy', metrics=['accuracy'])
model.fit(X_train, y_train, epochs=4, verbose=0)
score = model.evaluate(X_test, y_test, verbose=0)
# %% check
assert score[1] > .9 and any(isinstance(l, layers.Conv1D) and l.kernel_size == (5,) for l in model.layers)
