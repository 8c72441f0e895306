# cause: data.uneven-batch
# %%
import os, glob, json
import numpy as np
import pandas as pd
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers
keras.utils.set_random_seed(42)
print(tf.__version__)
# %%
# stands in for the reviews file
_r = np.random.default_rng(4)
_w = [['awful', 'broken', 'slow', 'refund'], ['great', 'lovely', 'fast', 'perfect']]
_n = 'the item was and very box it arrived this really order price'.split()
_y = _r.permutation(np.arange(160) % 2)
pd.DataFrame({'text': [' '.join(_r.permutation([*_r.choice(_w[k], 3), *_r.choice(_n, _r.integers(1, 6))])) for k in _y], 'label': _y}).to_csv('reviews.csv', index=False)
# %%
df = pd.read_csv('reviews.csv')
df.sample(3)
# %%
words = sorted({w for t in df.text for w in t.split()})
word_id = {w: i + 1 for i, w in enumerate(words)}   # 0 is kept for padding
encoded = [[word_id[w] for w in t.split()] for t in df.text]
# %%
def make_ds(seqs, labels):
    ds = tf.data.Dataset.from_generator(lambda: zip(seqs, labels), output_signature=(tf.TensorSpec([None], tf.int32), tf.TensorSpec([], tf.int32)))
    return ds.batch(16)
train_ds, val_ds = make_ds(encoded[:128], df.label.values[:128]), make_ds(encoded[128:], df.label.values[128:])
# %%
model = keras.Sequential([layers.Input((None,), dtype='int32'), layers.Embedding(len(words) + 1, 8, mask_zero=True), layers.GlobalAveragePooling1D(), layers.Dense(1, activation='sigmoid')])
model.compile(keras.optimizers.Adam(.05), 'binary_crossentropy')
# %%
history = model.fit(train_ds, epochs=3, verbose=0)
val_prob = model.predict(val_ds, verbose=0)[:, 0]
mistakes = df[128:][(val_prob > .5) != df.label.values[128:]]
# %% repair
def make_ds(seqs, labels):
    ds = tf.data.Dataset.from_generator(lambda: zip(seqs, labels), output_signature=(tf.TensorSpec([None], tf.int32), tf.TensorSpec([], tf.int32)))
    return ds.padded_batch(16)
train_ds, val_ds = make_ds(encoded[:128], df.label.values[:128]), make_ds(encoded[128:], df.label.values[128:])
history = model.fit(train_ds, epochs=3, verbose=0)
val_prob = model.predict(val_ds, verbose=0)[:, 0]
mistakes = df[128:][(val_prob > .5) != df.label.values[128:]]
# %% check
assert len(val_prob) == 32 and len(mistakes) < 4 and len(history.history['loss']) == 3
assert np.allclose(val_prob, [np.asarray(model(np.array([s]))).item() for s in encoded[128:]], atol=1e-4)
