# cause: data.python-callback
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
class CFG:
    n_mels = 10  # was 16
    frames = 6
    batch = 8
_r = np.random.default_rng(0)
labels = np.arange(64) % 2
clips = _r.normal(labels[:, None] * 2 - 1, .5, (64, 60))
def to_mel(wave):
    return wave.reshape(CFG.frames, CFG.n_mels).astype('float32')
# %%
def make_ds(idx):
    def gen():
        for i in idx:
            yield to_mel(clips[i]), labels[i]
    sig = (tf.TensorSpec((6, 16), tf.float32), tf.TensorSpec((), tf.int32))
    return tf.data.Dataset.from_generator(gen, output_signature=sig).batch(CFG.batch)
train_ds, val_ds = make_ds(range(48)), make_ds(range(48, 64))
# %%
model = keras.Sequential([layers.GlobalAveragePooling1D(), layers.Dense(1, activation='sigmoid')])
model.compile(keras.optimizers.Adam(.15), 'binary_crossentropy', metrics=['accuracy'])
# %%
history = model.fit(train_ds, validation_data=val_ds, epochs=3, verbose=0)
# %% repair
def make_ds(idx):
    def gen():
        for i in idx:
            yield to_mel(clips[i]), labels[i]
    sig = (tf.TensorSpec((6, CFG.n_mels), tf.float32), tf.TensorSpec((), tf.int32))
    return tf.data.Dataset.from_generator(gen, output_signature=sig).batch(CFG.batch)
train_ds, val_ds = make_ds(range(48)), make_ds(range(48, 64))
model = keras.Sequential([layers.GlobalAveragePooling1D(), layers.Dense(1, activation='sigmoid')])
model.compile(keras.optimizers.Adam(.15), 'binary_crossentropy', metrics=['accuracy'])
history = model.fit(train_ds, validation_data=val_ds, epochs=3, verbose=0)
# %% check
assert CFG.n_mels == 10 and model.get_weights()[0].shape == (10, 1) and history.history['val_accuracy'][-1] > .9
