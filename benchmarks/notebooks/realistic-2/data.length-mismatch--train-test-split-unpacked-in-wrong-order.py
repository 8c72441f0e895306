# cause: data.length-mismatch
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
from sklearn.datasets import load_diabetes
from sklearn.preprocessing import StandardScaler
frame = load_diabetes(as_frame=True).frame.iloc[:200]
frame.corr()['target'].sort_values()
# %%
X = StandardScaler().fit_transform(frame.drop('target', axis=1))
y = frame['target'].values / 100
# %%
X_train, y_train, X_test, y_test = train_test_split(X, y, test_size=0.2, random_state=101)
# %%
model = Sequential()
model.add(Input((10,)))
model.add(Dense(12, activation='relu'))
model.add(Dense(1))
model.compile(optimizer='rmsprop', loss='mse')
# %%
history = model.fit(x=X_train, y=y_train, validation_data=(X_test, y_test), batch_size=32, epochs=3, verbose=0)
losses = pd.DataFrame(history.history)
# %% repair
X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.2, random_state=101)
history = model.fit(x=X_train, y=y_train, validation_data=(X_test, y_test), batch_size=32, epochs=3, verbose=0)
losses = pd.DataFrame(history.history)
# %% check
_a, _b, _c, _d = train_test_split(X, y, test_size=0.2, random_state=101)
assert len(losses) == 3 and int(model.optimizer.iterations) == 15
assert abs(losses.val_loss.iloc[-1] - np.mean((model(_b).numpy().ravel() - _d) ** 2)) < 1e-3
