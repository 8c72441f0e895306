# cause: data.python-callback, api.keras3
# %%
import os, glob, json, warnings
import numpy as np, pandas as pd
import tensorflow as tf
import keras
from keras import layers
warnings.filterwarnings('ignore')
print(tf.__version__)
# %%
keras.utils.set_random_seed(2024)
rng = np.random.default_rng(0)
# %%
# a small stand-in for the real images
labels = np.arange(96) % 3
images = rng.integers(0, 50, (96, 12, 12)).astype('uint8')
for _i, _k in enumerate(labels):
    images[_i, 4 * _k:4 * _k + 4] += 200
age = rng.normal(size=(96, 1)).astype('float32')
# %%
class ScanLoader(keras.utils.Sequence):
    def __init__(self, idx, bs=16):
        super().__init__()
        self.idx, self.bs = idx, bs
    def __len__(self):
        return int(np.ceil(len(self.idx) / self.bs))
    def __getitem__(self, i):
        j = self.idx[i * self.bs:(i + 1) * self.bs]
        return [images[j] / 255., age[j]], labels[j]
# %%
scan, meta = keras.Input((12, 12)), keras.Input((1,))
model = keras.Model([scan, meta], layers.Dense(3, activation='softmax')(layers.concatenate([layers.Flatten()(scan), meta])))
model.compile(keras.optimizers.Adam(.02), 'categorical_crossentropy')
# %%
history = model.fit(ScanLoader(np.arange(72)), epochs=3, verbose=0)
pred = model.predict(ScanLoader(np.arange(72, 96))).argmax(1)
# %% repair
class ScanLoader(keras.utils.Sequence):
    def __init__(self, idx, bs=16):
        super().__init__()
        self.idx, self.bs = idx, bs
    def __len__(self):
        return int(np.ceil(len(self.idx) / self.bs))
    def __getitem__(self, i):
        j = self.idx[i * self.bs:(i + 1) * self.bs]
        return (images[j] / 255., age[j]), labels[j]
scan, meta = keras.Input((12, 12)), keras.Input((1,))
model = keras.Model([scan, meta], layers.Dense(3, activation='softmax')(layers.concatenate([layers.Flatten()(scan), meta])))
model.compile(keras.optimizers.Adam(.02), 'sparse_categorical_crossentropy')
history = model.fit(ScanLoader(np.arange(72)), epochs=3, verbose=0)
pred = model.predict(ScanLoader(np.arange(72, 96))).argmax(1)
# %% check
assert len(history.history['loss']) == 3 and (pred == labels[72:]).mean() > .9
