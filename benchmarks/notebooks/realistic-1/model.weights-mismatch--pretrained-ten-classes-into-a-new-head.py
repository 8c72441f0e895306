# cause: model.weights-mismatch
# mentions: 10, 2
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
def build_model(n_classes):
    inp = keras.Input((8, 8, 1))
    x = layers.Conv2D(6, 3, activation='relu', name='conv')(inp)
    x = layers.Dense(16, activation='relu', name='neck')(layers.Flatten()(x))
    return keras.Model(inp, layers.Dense(n_classes, activation='softmax', name='head')(x))
# %%
# stage 1: pretrain on all ten digits
base = build_model(10)
base.compile(keras.optimizers.Adam(0.01), 'sparse_categorical_crossentropy')
base.fit(X_train, y_train, epochs=3, verbose=0)
base.save_weights('stage1.weights.h5')
_w = base.get_weights()
del base; gc.collect()
# %%
# stage 2: odd or even, with the pretrained body frozen and a new head
parity_train, parity_val = y_train % 2, y_val % 2
model = build_model(2)
model.load_weights('stage1.weights.h5')
for layer in model.layers[:-1]:
    layer.trainable = False
model.compile(keras.optimizers.Adam(0.02), 'sparse_categorical_crossentropy', metrics=['accuracy'])
history = model.fit(X_train, parity_train, validation_data=(X_val, parity_val), epochs=3, verbose=0)
# %% repair
# stage 2: odd or even, with the pretrained body frozen and a new head
parity_train, parity_val = y_train % 2, y_val % 2
model = build_model(2)
model.load_weights('stage1.weights.h5', skip_mismatch=True)
for layer in model.layers[:-1]:
    layer.trainable = False
model.compile(keras.optimizers.Adam(0.02), 'sparse_categorical_crossentropy', metrics=['accuracy'])
history = model.fit(X_train, parity_train, validation_data=(X_val, parity_val), epochs=3, verbose=0)
# %% check
assert model.output_shape[-1] == 2 and len(history.history['val_loss']) == 3
assert all(np.allclose(a, b) for a, b in zip(model.get_layer('conv').get_weights() + model.get_layer('neck').get_weights(), _w[:4]))
