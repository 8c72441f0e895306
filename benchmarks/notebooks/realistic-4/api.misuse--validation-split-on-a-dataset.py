# cause: api.misuse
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
digits = load_digits()
x_train, x_test, y_train, y_test = train_test_split(digits.images[:400].astype('float32') / 16, digits.target[:400], test_size=80, random_state=1, stratify=digits.target[:400])
print(x_train.shape, y_train.shape)
# %%
class Config:
    BATCH, EPOCHS, VAL = 16, 3, 0.25
train_ds = tf.data.Dataset.from_tensor_slices((x_train, y_train)).shuffle(320).batch(Config.BATCH)
# %%
model = keras.Sequential([layers.Input((8, 8)), layers.Flatten(), layers.Dense(10, activation='softmax')])
model.compile(keras.optimizers.Adam(.02), 'sparse_categorical_crossentropy', metrics=['accuracy'])
# %%
history = model.fit(train_ds, validation_split=Config.VAL, epochs=Config.EPOCHS, verbose=0)
# %% repair
history = model.fit(x_train, y_train, batch_size=Config.BATCH, validation_split=Config.VAL, epochs=Config.EPOCHS, verbose=0)
# %% check
assert len(history.history['val_loss']) == 3 and int(model.optimizer.iterations) == 45, 'a quarter of the rows is held out'
assert model.evaluate(x_test, y_test, verbose=0)[1] > .75
