# cause: data.python-callback, api.keras3
# mentions: tuple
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
scans = rng.random((100, 8, 8, 1)).astype('float32')
meta = rng.normal(size=(100, 3)).astype('float32')
target = (meta[:, 0] > 0).astype('float32')
# %%
class DataGenerator(keras.utils.Sequence):
    def __init__(self, ids, batch_size=16):
        self.ids, self.batch_size = ids, batch_size
    def __len__(self):
        return math.ceil(len(self.ids) / self.batch_size)
    def __getitem__(self, i):
        b = self.ids[i * self.batch_size:(i + 1) * self.batch_size]
        return [scans[b], meta[b]], target[b]
train_gen, val_gen = DataGenerator(np.arange(80)), DataGenerator(np.arange(80, 100))
# %%
img_in, meta_in = keras.Input((8, 8, 1)), keras.Input((3,))
x = layers.GlobalAveragePooling2D()(layers.Conv2D(2, 3)(img_in))
model = keras.Model([img_in, meta_in], layers.Dense(1, activation='sigmoid')(layers.concatenate([x, meta_in])))
model.compile(keras.optimizers.Adam(.1), 'binary_crossentropy', metrics=['accuracy'])
# %%
history = model.fit(train_gen, validation_data=val_gen, epochs=5, verbose=0)
# %% repair
class DataGenerator(keras.utils.Sequence):
    def __init__(self, ids, batch_size=16):
        self.ids, self.batch_size = ids, batch_size
    def __len__(self):
        return math.ceil(len(self.ids) / self.batch_size)
    def __getitem__(self, i):
        b = self.ids[i * self.batch_size:(i + 1) * self.batch_size]
        return (scans[b], meta[b]), target[b]
train_gen, val_gen = DataGenerator(np.arange(80)), DataGenerator(np.arange(80, 100))
history = model.fit(train_gen, validation_data=val_gen, epochs=5, verbose=0)
# %% check
assert len(history.history['val_loss']) == 5 and history.history['accuracy'][-1] > .8 and len(model.inputs) == 2
