# cause: api.misuse
# mentions: block2_conv
# %%
import os, gc, glob, json, math, random, warnings
warnings.filterwarnings('ignore')
import numpy as np
import pandas as pd
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers
print(tf.__version__)
# %%
SEED = 42
keras.utils.set_random_seed(SEED)
# %%
# stands in for the input data
_r = np.random.default_rng(12)
X = _r.random((32, 12, 12, 3)).astype('float32'); y = _r.integers(0, 2, 32)
# %%
def tiny_vgg():
    inp = x = keras.Input((12, 12, 3))
    for b in (1, 2):
        x = layers.Conv2D(4, 3, padding='same', activation='tanh', name=f'block{b}_conv1')(x)
        x = layers.MaxPooling2D(name=f'block{b}_pool')(x)
    return keras.Model(inp, x, name='backbone')
base_model = tiny_vgg()
base_model.trainable = False
model = keras.Sequential([keras.Input((12, 12, 3)), base_model, layers.GlobalAveragePooling2D(), layers.Dense(1, activation='sigmoid')])
model.compile('adam', 'binary_crossentropy')
warmup = model.fit(X, y, epochs=1, verbose=0)
_before = base_model.get_weights()
# %%
# phase 2: unfreeze the last conv block only
UNFREEZE = ['block2_conv1']
FINE_LR = 1e-3
# %%
base_model.trainable = True
for layer in base_model.layers:
    layer.trainable = False
for name in UNFREEZE:
    model.get_layer(name).trainable = True
model.compile(keras.optimizers.Adam(FINE_LR), 'binary_crossentropy', metrics='accuracy')
fine = model.fit(X, y, initial_epoch=1, epochs=3, verbose=0)
# %% repair
base_model.trainable = True
for layer in base_model.layers:
    layer.trainable = False
for name in UNFREEZE:
    base_model.get_layer(name).trainable = True
model.compile(keras.optimizers.Adam(FINE_LR), 'binary_crossentropy', metrics=['accuracy'])
fine = model.fit(X, y, initial_epoch=1, epochs=3, verbose=0)
# %% check
_now = base_model.get_weights()
assert len(fine.history['accuracy']) == 2 and np.array_equal(_now[0], _before[0]) and not np.array_equal(_now[2], _before[2])
