# cause: data.uneven-batch
# mentions: batch
# %%
import os, glob, math, warnings
warnings.filterwarnings('ignore')
import numpy as np
import pandas as pd
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers
from sklearn.model_selection import train_test_split
keras.utils.set_random_seed(42)
print(tf.__version__)
# %%
# stands in for the reviews file
_r = np.random.default_rng(2)
_w = [['awful', 'boring', 'dull', 'weak'], ['great', 'superb', 'fun', 'moving']]
_f = 'the a film plot actor was and very story scene cast music'.split()
pd.DataFrame([(' '.join(_r.permutation(list(_r.choice(_w[_i % 2], 2)) + list(_r.choice(_f, _r.integers(2, 7))))), ['negative', 'positive'][_i % 2]) for _i in _r.permutation(200)], columns=['review', 'sentiment']).to_csv('reviews.csv', index=False)
# %%
df = pd.read_csv('reviews.csv')
df.sentiment.value_counts()
# %%
vocab = {w: i + 1 for i, w in enumerate(sorted(set(' '.join(df.review).split())))}  # 0 is kept for padding
encoded = [[vocab[w] for w in r.split()] for r in df.review]
labels = (df.sentiment == 'positive').astype(int).tolist()
def examples():
    yield from zip(encoded, labels)
ds = tf.data.Dataset.from_generator(examples, output_signature=(tf.TensorSpec((None,), tf.int32), tf.TensorSpec((), tf.int32)))
train_ds = ds.skip(40).batch(16)
val_ds = ds.take(40).batch(16)
# %%
model = keras.Sequential([layers.Embedding(len(vocab) + 1, 8, mask_zero=True), layers.GlobalAveragePooling1D(), layers.Dense(1, activation='sigmoid')])
model.compile(keras.optimizers.Adam(.05), 'binary_crossentropy', metrics=['accuracy'])
# %%
history = model.fit(train_ds, validation_data=val_ds, epochs=3, verbose=0)
# %% repair
train_ds, val_ds = ds.skip(40).padded_batch(16), ds.take(40).padded_batch(16)
history = model.fit(train_ds, validation_data=val_ds, epochs=3, verbose=0)
# %% check
assert history.history['val_accuracy'][-1] > .85
assert sum(np.count_nonzero(x) for x, y in train_ds) == sum(map(len, encoded[40:])) and sum(len(y) for x, y in val_ds) == 40
