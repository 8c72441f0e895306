# cause: api.misuse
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
vectorize = layers.TextVectorization(output_sequence_length=8)
vectorize.adapt(df.text.values)
vocab = vectorize.get_vocabulary()
X = vectorize(df.text.values).numpy()
# %%
model = keras.Sequential([layers.Input((8,)), layers.Embedding(len(vocab), 6, name='word_embedding'), layers.GlobalAveragePooling1D(), layers.Dense(1, activation='sigmoid', name='head')])
model.compile('adam', 'binary_crossentropy')
# %%
history = model.fit(X, df.label.values, epochs=3, verbose=0)
_want = model.layers[0].get_weights()[0].copy()
# %%
# for the embedding projector
vectors = model.get_layer('embedding').get_weight()[0]
pd.DataFrame(vectors[2:]).to_csv('vectors.tsv', sep='\t', header=False, index=False)
pd.Series(vocab[2:]).to_csv('metadata.tsv', header=False, index=False)
# %% repair
# for the embedding projector
vectors = model.get_layer('word_embedding').get_weights()[0]
pd.DataFrame(vectors[2:]).to_csv('vectors.tsv', sep='\t', header=False, index=False)
pd.Series(vocab[2:]).to_csv('metadata.tsv', header=False, index=False)
# %% check
assert np.allclose(np.loadtxt('vectors.tsv'), _want[2:], atol=1e-6) and len(open('metadata.tsv').read().split()) == len(_want) - 2
