# cause: model.input-shape
# %%
import os, glob, json
import numpy as np
import pandas as pd
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers
keras.utils.set_random_seed(42)
print(tf.__version__)
# %%
# stands in for the data set: three kinds of 12x12 grey pictures
_r = np.random.default_rng(3)
_y = _r.permutation(np.arange(180) % 3)
_x = _r.integers(0, 60, (180, 12, 12))
for _i, _k in enumerate(_y):
    _x[_i, 4 * _k:4 * _k + 4] += 180
np.savez('kana.npz', x=_x.astype('uint8'), y=_y)
# %%
raw = np.load('kana.npz')
x_train, y_train, x_test, y_test = raw['x'][:144], raw['y'][:144], raw['x'][144:], raw['y'][144:]
print(x_train.shape, np.bincount(y_train))
# %%
# the competition's layout: one row of pixels for each picture
train = pd.DataFrame(x_train.reshape(len(x_train), -1)).add_prefix('pixel').assign(label=y_train)
test = pd.DataFrame(x_test.reshape(len(x_test), -1)).add_prefix('pixel')
# %%
X, y = train.drop(columns='label').values / 255., train.label.values
X_sub = test.values / 255.
# %%
model = keras.Sequential([layers.Input((12, 12, 1)), layers.Conv2D(4, 3, activation='relu'), layers.MaxPooling2D(), layers.Flatten(), layers.Dense(3, activation='softmax')])
model.compile(keras.optimizers.Adam(.02), 'categorical_crossentropy', metrics=['accuracy'])
# %%
history = model.fit(X, y, epochs=4, batch_size=16, verbose=0)
pd.DataFrame({'ImageId': np.arange(1, len(X_sub) + 1), 'Label': model.predict(X_sub, verbose=0).argmax(1)}).to_csv('submission.csv', index=False)
# %% repair
X, X_sub = X.reshape(-1, 12, 12, 1), X_sub.reshape(-1, 12, 12, 1)
model.compile(keras.optimizers.Adam(.02), 'sparse_categorical_crossentropy', metrics=['accuracy'])
history = model.fit(X, y, epochs=4, batch_size=16, verbose=0)
pd.DataFrame({'ImageId': np.arange(1, len(X_sub) + 1), 'Label': model.predict(X_sub, verbose=0).argmax(1)}).to_csv('submission.csv', index=False)
# %% check
assert (pd.read_csv('submission.csv').Label == _y[144:]).mean() > .9 and len(history.history['loss']) == 4
assert any(isinstance(l, layers.Conv2D) for l in model.layers)
