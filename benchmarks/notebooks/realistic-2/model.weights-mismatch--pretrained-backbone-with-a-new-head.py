# cause: model.weights-mismatch
# %%
import os, gc, re, json, math, glob, random, warnings
import numpy as np # linear algebra
import pandas as pd # data processing, CSV file I/O
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers
warnings.simplefilter('ignore')
print('TensorFlow', tf.__version__)
# %%
SEED = 2024
def set_seed(seed):
    os.environ['PYTHONHASHSEED'] = str(seed)
    keras.utils.set_random_seed(seed)
set_seed(SEED)
# %%
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
digits = load_digits()
X_all = (digits.images[:260] / 16).astype('float32').reshape(-1, 8, 8, 1)
X_train, X_val, y_train, y_val = train_test_split(X_all, digits.target[:260], test_size=68, random_state=3, stratify=digits.target[:260])
print('train', X_train.shape, 'val', X_val.shape)
# %%
def build_net(n_classes):
    inp = layers.Input((8, 8, 1))
    x = layers.Conv2D(4, 3, activation='relu', name='conv1')(inp)
    x = layers.Dense(12, activation='relu', name='fc1')(layers.Flatten()(x))
    return keras.Model(inp, layers.Dense(n_classes, activation='softmax', name='classifier')(x))
# %%
# stands in for the pretraining notebook's output (all ten digits)
os.makedirs('pretrained', exist_ok=True)
_m = build_net(10); _m.save_weights('pretrained/digits10.weights.h5')
_w = _m.get_layer('conv1').get_weights() + _m.get_layer('fc1').get_weights()
del _m
# %%
# stage 2: only 3, 5 and 8, which get confused. Keep the pretrained features and train a new head.
HARD = [3, 5, 8]
keep = np.isin(y_train, HARD)
X_hard, y_hard = X_train[keep], np.searchsorted(HARD, y_train[keep])
# %%
model = build_net(len(HARD))
model.load_weights('pretrained/digits10.weights.h5')
for layer in model.layers[:-1]:
    layer.trainable = False
model.compile('adam', 'sparse_categorical_crossentropy', metrics=['accuracy'])
history = model.fit(X_hard, y_hard, epochs=2, batch_size=16, verbose=0)
# %% repair
model = build_net(len(HARD))
model.load_weights('pretrained/digits10.weights.h5', skip_mismatch=True)
for layer in model.layers[:-1]:
    layer.trainable = False
model.compile('adam', 'sparse_categorical_crossentropy', metrics=['accuracy'])
history = model.fit(X_hard, y_hard, epochs=2, batch_size=16, verbose=0)
# %% check
assert len(history.history['loss']) == 2 and model.output_shape == (None, 3)
assert all(np.allclose(a, b) for a, b in zip(_w, model.get_layer('conv1').get_weights() + model.get_layer('fc1').get_weights()))
