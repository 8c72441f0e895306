# cause: model.input-shape
# mentions: val_ds
# %%
import os
from pathlib import Path
import numpy as np
import pandas as pd
import tensorflow as tf
import keras
from keras import layers
SEED = 2024
keras.utils.set_random_seed(SEED)
# %%
from sklearn.datasets import load_digits
digits = load_digits()
images, labels = (digits.images[:200, ..., None] / 16).astype('float32'), digits.target[:200]
# %%
HP = {'batch': 20, 'epochs': 2, 'filters': 6}
def to_dataset(x, y, shuffle=False):
    ds = tf.data.Dataset.from_tensor_slices((x, y))
    return (ds.shuffle(len(x)) if shuffle else ds).batch(HP['batch'])
# %%
train_ds = to_dataset(images[:160], labels[:160], shuffle=True).prefetch(tf.data.AUTOTUNE)
val_ds = to_dataset(images[160:], labels[160:]).batch(HP['batch']).cache().prefetch(tf.data.AUTOTUNE)
# %%
model = keras.Sequential([keras.Input((8, 8, 1)), layers.Conv2D(HP['filters'], 3, activation='relu'), layers.Flatten(), layers.Dense(10, activation='softmax')])
model.compile('adam', 'sparse_categorical_crossentropy', metrics=['accuracy'])
# %%
history = model.fit(train_ds, validation_data=val_ds, epochs=HP['epochs'], verbose=0)
# %% repair
train_ds = to_dataset(images[:160], labels[:160], shuffle=True).prefetch(tf.data.AUTOTUNE)
val_ds = to_dataset(images[160:], labels[160:]).cache().prefetch(tf.data.AUTOTUNE)
model = keras.Sequential([keras.Input((8, 8, 1)), layers.Conv2D(HP['filters'], 3, activation='relu'), layers.Flatten(), layers.Dense(10, activation='softmax')])
model.compile('adam', 'sparse_categorical_crossentropy', metrics=['accuracy'])
history = model.fit(train_ds, validation_data=val_ds, epochs=HP['epochs'], verbose=0)
# %% check
assert len(history.history['val_loss']) == 2
assert np.isclose(history.history['val_loss'][-1], float(np.mean(keras.losses.sparse_categorical_crossentropy(labels[160:], model(images[160:])))), atol=1e-3)
