# cause: model.label-out-of-range
# mentions: 24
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
# stands in for sign_mnist_train.csv (J and Z need motion, so there is no label 9 or 25)
_r = np.random.default_rng(0)
_y = np.tile([k for k in range(25) if k != 9], 6)
_d = pd.DataFrame(_r.integers(0, 40, (144, 36)) + 200 * np.eye(36, dtype=int)[_y]).add_prefix('pixel')
_d.insert(0, 'label', _y); _d.to_csv('sign_mnist_train.csv', index=False)
# %%
train_df = pd.read_csv('sign_mnist_train.csv')
y = train_df.pop('label').values
x = train_df.values.reshape(-1, 6, 6, 1) / 255.
n_classes = len(np.unique(y))
print(n_classes, 'letters')
# %%
class SignNet(keras.Model):
    def __init__(self, n_classes):
        super().__init__()
        self.conv = layers.Conv2D(6, 3, padding='same', activation='relu')
        self.flat = layers.Flatten()
        self.head = layers.Dense(n_classes, activation='softmax')
    def call(self, x):
        return self.head(self.flat(self.conv(x)))
model = SignNet(n_classes)
model.compile(keras.optimizers.Adam(0.03), 'sparse_categorical_crossentropy', metrics=['accuracy'])
# %%
history = model.fit(x, y, epochs=6, batch_size=24, verbose=0)
letters = [chr(65 + i) for i in model.predict(x[:24], verbose=0).argmax(1)]
# %% repair
train_df = pd.read_csv('sign_mnist_train.csv')
y = train_df.pop('label').values
x = train_df.values.reshape(-1, 6, 6, 1) / 255.
n_classes = int(y.max()) + 1
print(n_classes, 'letters')
class SignNet(keras.Model):
    def __init__(self, n_classes):
        super().__init__()
        self.conv = layers.Conv2D(6, 3, padding='same', activation='relu')
        self.flat = layers.Flatten()
        self.head = layers.Dense(n_classes, activation='softmax')
    def call(self, x):
        return self.head(self.flat(self.conv(x)))
model = SignNet(n_classes)
model.compile(keras.optimizers.Adam(0.03), 'sparse_categorical_crossentropy', metrics=['accuracy'])
history = model.fit(x, y, epochs=6, batch_size=24, verbose=0)
letters = [chr(65 + i) for i in model.predict(x[:24], verbose=0).argmax(1)]
# %% check
assert len(history.history['loss']) == 6 and len(x) == 144
assert sum(a == b for a, b in zip(letters, 'ABCDEFGHIKLMNOPQRSTUVWXY')) >= 22 and letters[-1] == 'Y'
