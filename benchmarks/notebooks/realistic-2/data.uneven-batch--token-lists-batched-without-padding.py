# cause: data.uneven-batch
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
# stands in for the uploaded CSV
_g = np.random.default_rng(8)
_w = 'the a room hotel staff breakfast bed view pool was very quite stay night price desk street lift towel shower window floor bar garden'.split()
_s = [['dirty', 'noisy', 'rude', 'awful'], ['clean', 'lovely', 'friendly', 'superb']]
pd.DataFrame([(' '.join(_g.permutation(list(_g.choice(_w, _g.integers(3, 10))) + list(_g.choice(_s[_i % 2], 2)))), _i % 2) for _i in range(120)],
             columns=['review', 'liked']).to_csv('reviews.csv', index=False)
# %%
df = pd.read_csv('reviews.csv')
df['n_words'] = df.review.str.split().str.len()
df.describe()
# %%
vocab = {w: i + 1 for i, w in enumerate(sorted({w for r in df.review for w in r.split()}))}  # 0 is kept for padding
encoded = [[vocab[w] for w in r.split()] for r in df.review]
print(len(vocab), 'words; longest review', max(map(len, encoded)))
# %%
def as_dataset(seqs, labels):
    return tf.data.Dataset.from_generator(lambda: zip(seqs, labels),
                                          output_signature=(tf.TensorSpec([None], tf.int32), tf.TensorSpec([], tf.int32)))
BATCH = 16
train_data = as_dataset(encoded[:96], df.liked[:96]).shuffle(100, seed=SEED).batch(BATCH)
valid_data = as_dataset(encoded[96:], df.liked[96:]).batch(BATCH)
# %%
model = keras.Sequential([
    layers.Input((None,), dtype='int32'),
    layers.Embedding(len(vocab) + 1, 6, mask_zero=True),
    layers.GlobalAveragePooling1D(),
    layers.Dense(1, activation='sigmoid')])
model.compile('adam', 'binary_crossentropy', metrics=['accuracy'])
# %%
history = model.fit(train_data, validation_data=valid_data, epochs=2, verbose=0)
# %% repair
def as_dataset(seqs, labels):
    return tf.data.Dataset.from_generator(lambda: zip(seqs, labels),
                                          output_signature=(tf.TensorSpec([None], tf.int32), tf.TensorSpec([], tf.int32)))
BATCH = 16
train_data = as_dataset(encoded[:96], df.liked[:96]).shuffle(100, seed=SEED).padded_batch(BATCH)
valid_data = as_dataset(encoded[96:], df.liked[96:]).padded_batch(BATCH)
history = model.fit(train_data, validation_data=valid_data, epochs=2, verbose=0)
# %% check
assert len(history.history['val_loss']) == 2 and int(model.optimizer.iterations) == 12
assert [[t for t in row if t] for x, _ in valid_data for row in x.numpy().tolist()] == encoded[96:], 'words were cut'
