# cause: data.uneven-batch
# %%
import os, glob, json, random
import numpy as np
import pandas as pd
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers
# %%
SEED = 7
keras.utils.set_random_seed(SEED)
rng = np.random.default_rng(SEED)
# %%
_w = [['awful', 'broken', 'late', 'refund'], ['great', 'lovely', 'fast', 'perfect']]
df = pd.DataFrame([{'text': ' '.join(['it', 'was'] + list(rng.choice(_w[i % 2], rng.integers(2, 7)))), 'label': i % 2} for i in range(96)])
df.head()
# %%
vocab = {w: i + 1 for i, w in enumerate(sorted(set(' '.join(df.text).split())))}  # 0 is padding
encoded = [[vocab[w] for w in t.split()] for t in df.text]
# %%
ds = tf.data.Dataset.from_generator(lambda: zip(encoded, df.label), output_signature=(tf.TensorSpec([None], tf.int32), tf.TensorSpec([], tf.int32)))
train_ds, val_ds = ds.take(80).batch(16), ds.skip(80).batch(16)
# %%
model = keras.Sequential([layers.Embedding(len(vocab) + 1, 6, mask_zero=True), layers.GlobalAveragePooling1D(), layers.Dense(1, activation='sigmoid')])
model.compile(keras.optimizers.Adam(.05), 'binary_crossentropy', metrics=['accuracy'])
# %%
model.fit(train_ds, epochs=4, verbose=0)
loss, acc = model.evaluate(val_ds, verbose=0)
# %% repair
ds = tf.data.Dataset.from_generator(lambda: zip(encoded, df.label), output_signature=(tf.TensorSpec([None], tf.int32), tf.TensorSpec([], tf.int32)))
train_ds, val_ds = ds.take(80).padded_batch(16), ds.skip(80).padded_batch(16)
model = keras.Sequential([layers.Embedding(len(vocab) + 1, 6, mask_zero=True), layers.GlobalAveragePooling1D(), layers.Dense(1, activation='sigmoid')])
model.compile(keras.optimizers.Adam(.05), 'binary_crossentropy', metrics=['accuracy'])
model.fit(train_ds, epochs=4, verbose=0)
loss, acc = model.evaluate(val_ds, verbose=0)
# %% check
assert acc > .9 and sum(np.count_nonzero(b[0]) for b in train_ds) == sum(map(len, encoded[:80]))
