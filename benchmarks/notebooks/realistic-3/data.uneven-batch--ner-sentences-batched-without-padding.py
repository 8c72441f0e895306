# cause: data.uneven-batch
# mentions: batch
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
_r = np.random.default_rng(25)
sentences = [list(map(int, _r.integers(1, 20, _r.integers(3, 9)))) for _ in range(32)]
tags = [[w % 3 for w in s] for s in sentences]
# %%
VOCAB, N_TAGS, BATCH = 20, 3, 8   # word id 0 is kept for padding
def as_dataset(s, t):
    spec = tf.TensorSpec([None], tf.int32)
    return tf.data.Dataset.from_generator(lambda: zip(s, t), output_signature=(spec, spec)).apply(tf.data.experimental.assert_cardinality(len(s)))
train_ds = as_dataset(sentences[:24], tags[:24]).shuffle(24, seed=SEED).batch(BATCH)
val_ds = as_dataset(sentences[24:], tags[24:]).batch(BATCH)
# %%
tagger = keras.Sequential([layers.Input((None,), dtype='int32'), layers.Embedding(VOCAB, 8, mask_zero=True), layers.Dense(N_TAGS, activation='softmax')])
tagger.compile('adam', 'sparse_categorical_crossentropy')
# %%
history = tagger.fit(train_ds, validation_data=val_ds, epochs=2, verbose=0)
# %% repair
VOCAB, N_TAGS, BATCH = 20, 3, 8   # word id 0 is kept for padding
def as_dataset(s, t):
    spec = tf.TensorSpec([None], tf.int32)
    return tf.data.Dataset.from_generator(lambda: zip(s, t), output_signature=(spec, spec)).apply(tf.data.experimental.assert_cardinality(len(s)))
train_ds = as_dataset(sentences[:24], tags[:24]).shuffle(24, seed=SEED).padded_batch(BATCH)
val_ds = as_dataset(sentences[24:], tags[24:]).padded_batch(BATCH)
history = tagger.fit(train_ds, validation_data=val_ds, epochs=2, verbose=0)
# %% check
assert len(history.history['val_loss']) == 2
assert sum(int((np.asarray(b[0]) > 0).sum()) for d in (train_ds, val_ds) for b in d) == sum(map(len, sentences))
