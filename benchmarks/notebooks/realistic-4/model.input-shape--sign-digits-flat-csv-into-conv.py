# cause: model.input-shape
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
_g = load_digits()
train = pd.DataFrame(_g.data[:300]).add_prefix('pixel').assign(label=_g.target[:300])
test = pd.DataFrame(_g.data[300:360]).add_prefix('pixel')
# %%
Y = keras.utils.to_categorical(train.label, 10)
X = train.drop('label', axis=1).values / 16.
X_sub = test.values / 16.
X_train, X_val, Y_train, Y_val = train_test_split(X, Y, test_size=.15, random_state=2)
# %%
cnn = keras.Sequential([layers.Conv2D(8, (3, 3), activation='relu', input_shape=(8, 8, 1)), layers.Flatten(), layers.Dense(10, activation='softmax')])
cnn.compile(keras.optimizers.Adam(.02), 'categorical_crossentropy', metrics=['accuracy'])
# %%
history = cnn.fit(X_train, Y_train, validation_data=(X_val, Y_val), epochs=5, verbose=0)
pd.DataFrame({'ImageId': range(1, len(test) + 1), 'Label': cnn.predict(X_sub, verbose=0).argmax(1)}).to_csv('out.csv', index=False)
# %% repair
X_train, X_val, X_sub = [a.reshape(-1, 8, 8, 1) for a in (X_train, X_val, X_sub)]
cnn.compile(keras.optimizers.Adam(.02), 'categorical_crossentropy', metrics=['accuracy'])
history = cnn.fit(X_train, Y_train, validation_data=(X_val, Y_val), epochs=5, verbose=0)
pd.DataFrame({'ImageId': range(1, len(test) + 1), 'Label': cnn.predict(X_sub, verbose=0).argmax(1)}).to_csv('out.csv', index=False)
# %% check
assert (pd.read_csv('out.csv').Label == _g.target[300:360]).mean() > .7 and any(isinstance(l, layers.Conv2D) for l in cnn.layers) and history.history['val_accuracy'][-1] > .8
