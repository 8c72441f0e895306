# cause: api.keras3
# mentions: output_shape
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
%%writefile embed_utils.py
import numpy as np
from tensorflow import keras

def last_flat_layer(model):
    """The last hidden layer whose output is a vector."""
    for layer in reversed(model.layers[:-1]):
        if len(layer.output_shape) == 2:
            return layer
    raise ValueError('no flat layer')

def embed(model, images, batch_size=64):
    layer = last_flat_layer(model)
    extractor = keras.Model(model.inputs, layer.output)
    out = np.zeros((len(images), layer.output_shape[-1]), 'float32')
    for i in range(0, len(images), batch_size):
        out[i:i + batch_size] = extractor([images[i:i + batch_size]])
    return out
# %%
from embed_utils import embed
from sklearn.neighbors import KNeighborsClassifier
# %%
inp = layers.Input((8, 8, 1))
x = layers.Flatten()(layers.Conv2D(4, 3, activation='relu')(inp))
x = layers.Dense(12, activation='tanh', name='bottleneck')(x)
cnn = keras.Model(inp, layers.Dense(10, activation='softmax')(x))
cnn.compile('adam', 'sparse_categorical_crossentropy')
cnn.fit(X_train, y_train, epochs=2, verbose=0)
_want = keras.Model(inp, x)(X_val).numpy()
# %%
emb_train, emb_val = embed(cnn, X_train), embed(cnn, X_val)
knn_acc = KNeighborsClassifier(3).fit(emb_train, y_train).score(emb_val, y_val)
print('kNN on CNN features:', knn_acc)
# %% repair
import importlib, pathlib, embed_utils
p = pathlib.Path('embed_utils.py'); p.write_text(p.read_text().replace('.output_shape', '.output.shape') + '\n')
embed = importlib.reload(embed_utils).embed
emb_train, emb_val = embed(cnn, X_train), embed(cnn, X_val)
knn_acc = KNeighborsClassifier(3).fit(emb_train, y_train).score(emb_val, y_val)
print('kNN on CNN features:', knn_acc)
# %% check
assert emb_train.shape == (192, 12) and np.allclose(emb_val, _want, atol=1e-5) and knn_acc > .3
