# cause: model.input-shape
# mentions: ndim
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
# stands in for the frames read from the gesture videos
_r = np.random.default_rng(0)
gesture = np.arange(36) % 3
clips = _r.random((36, 4, 8, 8, 3)).astype('float32') * .3
clips[np.arange(36), ..., gesture] += .6
# %%
SEQUENCE_LENGTH, H, W = clips.shape[1:4]
CLASSES_LIST = ['swipe', 'wave', 'stop']
y = keras.utils.to_categorical(gesture)
# %%
def create_LRCN_model():
    model = keras.Sequential()
    model.add(keras.Input((SEQUENCE_LENGTH, H, W, 3)))
    model.add(layers.TimeDistributed(layers.Conv2D(4, 3, activation='relu')))
    model.add(layers.TimeDistributed(layers.MaxPooling2D(3)))
    model.add(layers.Flatten())
    model.add(layers.LSTM(6))
    model.add(layers.Dense(len(CLASSES_LIST), activation='softmax'))
    return model
# %%
model = create_LRCN_model()
model.compile(loss='sparse_categorical_crossentropy', optimizer='adam', metrics=['accuracy'])
history = model.fit(clips, y, epochs=2, batch_size=12, verbose=0)
# %% repair
def create_LRCN_model():
    model = keras.Sequential()
    model.add(keras.Input((SEQUENCE_LENGTH, H, W, 3)))
    model.add(layers.TimeDistributed(layers.Conv2D(4, 3, activation='relu')))
    model.add(layers.TimeDistributed(layers.MaxPooling2D(3)))
    model.add(layers.TimeDistributed(layers.Flatten()))
    model.add(layers.LSTM(6))
    model.add(layers.Dense(len(CLASSES_LIST), activation='softmax'))
    return model
model = create_LRCN_model()
model.compile(loss='categorical_crossentropy', optimizer='adam', metrics=['accuracy'])
history = model.fit(clips, y, epochs=2, batch_size=12, verbose=0)
# %% check
_l = [l for l in model.layers if isinstance(l, layers.LSTM)]
assert len(_l) == 1 and _l[0].input.shape[1] == 4, 'the LSTM must run over the frames'
assert model.output_shape == (None, 3) and len(history.history['loss']) == 2 and np.isfinite(history.history['loss']).all()
