# cause: api.misuse
# mentions: validation_split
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
from sklearn.datasets import load_breast_cancer
cancer = load_breast_cancer(as_frame=True).frame.sample(200, random_state=0)
labels = cancer.pop('target').values
values = ((cancer - cancer.mean()) / cancer.std()).values.astype('float32')
# %%
BATCH_SIZE = 20 #@param {type:"integer"}
EPOCHS = 3 #@param {type:"integer"}
dataset = tf.data.Dataset.from_tensor_slices((values, labels)).batch(BATCH_SIZE).prefetch(tf.data.AUTOTUNE)
dataset.element_spec
# %%
model = Sequential([Input((30,)), Dense(8, activation='relu'), Dropout(0.2), Dense(1, activation='sigmoid')])
model.compile(optimizer='adam', loss='binary_crossentropy', metrics=['accuracy'])
stop = callbacks.EarlyStopping(monitor='val_loss', patience=5)
# %%
history = model.fit(dataset, epochs=EPOCHS, validation_split=0.2, callbacks=[stop])
# %% repair
n_train = int(len(dataset) * 0.8)
history = model.fit(dataset.take(n_train), epochs=EPOCHS, validation_data=dataset.skip(n_train), callbacks=[stop])
# %% check
assert len(history.history['val_loss']) == 3
assert int(model.optimizer.iterations) == 24, 'a fifth of the rows must be held out, at the same batch size'
