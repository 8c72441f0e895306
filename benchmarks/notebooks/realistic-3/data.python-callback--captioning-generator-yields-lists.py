# cause: data.python-callback, api.keras3
# mentions: output_signature
# %%
# This Python 3 environment comes with many helpful analytics libraries installed
import numpy as np # linear algebra
import pandas as pd # data processing, CSV file I/O (e.g. pd.read_csv)
import os, gc, glob, json, math, random
# %%
import tensorflow as tf
import keras
from keras import layers
try:
    import matplotlib.pyplot as plt
except ImportError:
    plt = None
print('Num GPUs Available:', len(tf.config.list_physical_devices('GPU')))
# %%
def set_seed(seed):
    random.seed(seed)
    np.random.seed(seed)
    keras.utils.set_random_seed(seed)
SEED = 2024
set_seed(SEED)
# %%
# stands in for the input data
_r = np.random.default_rng(23)
features = {f'img{i}': _r.random(10).astype('float32') for i in range(12)}
captions = {k: [1] + list(_r.integers(3, 15, 3)) + [2] for k in features}
# %%
from tensorflow.keras.preprocessing.sequence import pad_sequences
from tensorflow.keras.utils import to_categorical
vocab_size, max_length, batch_size = 15, 5, 3
def data_generator(keys, batch_size):
    X1, X2, y, n = [], [], [], 0
    while True:
        for key in keys:
            n += 1
            seq = captions[key]
            for i in range(1, len(seq)):
                X1.append(features[key]); X2.append(pad_sequences([seq[:i]], maxlen=max_length)[0]); y.append(to_categorical(seq[i], vocab_size))
            if n == batch_size:
                yield [np.array(X1), np.array(X2)], np.array(y)
                X1, X2, y, n = [], [], [], 0
# %%
inputs1, inputs2 = layers.Input((10,)), layers.Input((max_length,))
se = layers.GlobalAveragePooling1D()(layers.Embedding(vocab_size, 6)(inputs2))
model = keras.Model([inputs1, inputs2], layers.Dense(vocab_size, activation='softmax')(layers.add([layers.Dense(6)(inputs1), se])))
model.compile(loss='categorical_crossentropy', optimizer='adam')
# %%
train_keys = list(features)
steps = len(train_keys) // batch_size
for i in range(2):
    generator = data_generator(train_keys, batch_size)
    model.fit(generator, epochs=1, steps_per_epoch=steps, verbose=0)
model.save('best_model.keras')
# %% repair
from tensorflow.keras.preprocessing.sequence import pad_sequences
from tensorflow.keras.utils import to_categorical
vocab_size, max_length, batch_size = 15, 5, 3
def data_generator(keys, batch_size):
    X1, X2, y, n = [], [], [], 0
    while True:
        for key in keys:
            n += 1
            seq = captions[key]
            for i in range(1, len(seq)):
                X1.append(features[key]); X2.append(pad_sequences([seq[:i]], maxlen=max_length)[0]); y.append(to_categorical(seq[i], vocab_size))
            if n == batch_size:
                yield (np.array(X1), np.array(X2)), np.array(y)
                X1, X2, y, n = [], [], [], 0
train_keys = list(features)
steps = len(train_keys) // batch_size
for i in range(2):
    generator = data_generator(train_keys, batch_size)
    model.fit(generator, epochs=1, steps_per_epoch=steps, verbose=0)
model.save('best_model.keras')
# %% check
assert int(model.optimizer.iterations) == 8 and os.path.exists('best_model.keras')
