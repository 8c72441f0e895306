# cause: data.not-numeric, data.uneven-batch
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
# stands in for the scraped file
_r = np.random.default_rng(2)
_w = [s.split() for s in ['refund invoice charge', 'crash freeze error']]
_f = 'the a it was is very my this and today again really'.split()
_y = _r.integers(0, len(_w), 180)
df = pd.DataFrame({'text': [' '.join(_r.permutation(list(_r.choice(_w[k], 3)) + list(_r.choice(_f, _r.integers(1, 6))))) for k in _y], 'label': _y})
df.head()
# %%
vocab = {w: i + 1 for i, w in enumerate(sorted({w for t in df.text for w in t.split()}))}
MAX_LEN = 8
encode = lambda texts: [[vocab[w] for w in t.split()] for t in texts]
tr, va = train_test_split(df, test_size=40, random_state=0)
# %%
X_tr = np.array(encode(tr.text), dtype=object)
X_va = np.array(encode(va.text), dtype=object)
# %%
model = keras.Sequential([layers.Input((MAX_LEN,)), layers.Embedding(len(vocab) + 1, 6, mask_zero=True), layers.GlobalAveragePooling1D(), layers.Dense(1, activation='sigmoid')])
model.compile(keras.optimizers.Adam(.05), 'binary_crossentropy', metrics=['accuracy'])
# %%
history = model.fit(X_tr, tr.label.values, validation_data=(X_va, va.label.values), epochs=5, verbose=0)
# %% repair
X_tr = keras.utils.pad_sequences(encode(tr.text), MAX_LEN)
X_va = keras.utils.pad_sequences(encode(va.text), MAX_LEN)
model = keras.Sequential([layers.Input((MAX_LEN,)), layers.Embedding(len(vocab) + 1, 6, mask_zero=True), layers.GlobalAveragePooling1D(), layers.Dense(1, activation='sigmoid')])
model.compile(keras.optimizers.Adam(.05), 'binary_crossentropy', metrics=['accuracy'])
history = model.fit(X_tr, tr.label.values, validation_data=(X_va, va.label.values), epochs=5, verbose=0)
# %% check
assert history.history['val_accuracy'][-1] > .9 and model.input_shape == (None, 8) and history.params['steps'] == 5
