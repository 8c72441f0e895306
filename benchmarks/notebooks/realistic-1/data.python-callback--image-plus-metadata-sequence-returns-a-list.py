# cause: data.python-callback, api.keras3
# mentions: tuple
# %%
import os, gc, random, warnings
import numpy as np # linear algebra
import pandas as pd # data processing, CSV file I/O (e.g. pd.read_csv)
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers
warnings.simplefilter('ignore')
print(tf.__version__)
# %%
SEED = 2024
keras.utils.set_random_seed(SEED)
# %%
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
data = load_digits()
X = (data.images[:400, :, :, None] / 16).astype('float32')
y = data.target[:400]
X_train, X_val, y_train, y_val = train_test_split(X, y, test_size=80, stratify=y, random_state=1)
print('train', X_train.shape, 'val', X_val.shape)
# %%
def describe(images):
    return np.stack([images.mean((1, 2, 3)), images.std((1, 2, 3)), (images > .5).mean((1, 2, 3))], axis=1).astype('float32')

class FusionSequence(keras.utils.Sequence):
    def __init__(self, images, labels, batch_size=40, noise=0.):
        super().__init__()
        self.images, self.meta, self.labels = images, describe(images), labels
        self.batch_size, self.noise = batch_size, noise
    def __len__(self):
        return len(self.images) // self.batch_size
    def __getitem__(self, idx):
        s = slice(idx * self.batch_size, (idx + 1) * self.batch_size)
        img = self.images[s] + np.random.normal(0, self.noise, self.images[s].shape).astype('float32')
        return [img, self.meta[s]], self.labels[s]

train_seq = FusionSequence(X_train, y_train, noise=0.05)
val_seq = FusionSequence(X_val, y_val)
(img, meta), lab = train_seq[0]
print(img.shape, meta.shape, lab.shape)
# %%
img_in, meta_in = keras.Input((8, 8, 1)), keras.Input((3,))
x = layers.concatenate([layers.Flatten()(img_in), layers.Dense(4, activation='relu')(meta_in)])
model = keras.Model([img_in, meta_in], layers.Dense(10, activation='softmax')(x))
model.compile(keras.optimizers.Adam(0.04), 'sparse_categorical_crossentropy', metrics=['accuracy'])
# %%
history = model.fit(train_seq, validation_data=val_seq, epochs=3, verbose=0)
val_pred = model.predict(val_seq, verbose=0).argmax(axis=1)
# %% repair
def describe(images):
    return np.stack([images.mean((1, 2, 3)), images.std((1, 2, 3)), (images > .5).mean((1, 2, 3))], axis=1).astype('float32')

class FusionSequence(keras.utils.Sequence):
    def __init__(self, images, labels, batch_size=40, noise=0.):
        super().__init__()
        self.images, self.meta, self.labels = images, describe(images), labels
        self.batch_size, self.noise = batch_size, noise
    def __len__(self):
        return len(self.images) // self.batch_size
    def __getitem__(self, idx):
        s = slice(idx * self.batch_size, (idx + 1) * self.batch_size)
        img = self.images[s] + np.random.normal(0, self.noise, self.images[s].shape).astype('float32')
        return (img, self.meta[s]), self.labels[s]

train_seq = FusionSequence(X_train, y_train, noise=0.05)
val_seq = FusionSequence(X_val, y_val)
(img, meta), lab = train_seq[0]
print(img.shape, meta.shape, lab.shape)
history = model.fit(train_seq, validation_data=val_seq, epochs=3, verbose=0)
val_pred = model.predict(val_seq, verbose=0).argmax(axis=1)
# %% check
assert len(history.history['val_loss']) == 3 and len(model.inputs) == 2
assert val_pred.shape == (80,) and (val_pred == y_val).mean() > .7
