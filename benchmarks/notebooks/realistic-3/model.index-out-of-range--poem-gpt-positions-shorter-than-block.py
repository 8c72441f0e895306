# cause: model.index-out-of-range
# mentions: 12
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
text = 'the sea is calm tonight, the tide is full, the moon lies fair upon the straits. ' * 3
# %%
class Config:
    block_size = 16   # was 12
    n_embd = 8
chars = sorted(set(text)); stoi = {c: i for i, c in enumerate(chars)}
data = np.array([stoi[c] for c in text])
blocks = np.stack([data[i:i + Config.block_size + 1] for i in range(0, 192, 4)])
# %%
class TokenAndPositionEmbedding(layers.Layer):
    def __init__(self, vocab_size, embed_dim, maxlen=12):
        super().__init__()
        self.token_emb = layers.Embedding(vocab_size, embed_dim)
        self.pos_emb = layers.Embedding(maxlen, embed_dim)
    def call(self, x):
        return self.token_emb(x) + self.pos_emb(tf.range(tf.shape(x)[-1]))
# %%
inp = keras.Input((None,), dtype='int32')
x = TokenAndPositionEmbedding(len(chars), Config.n_embd)(inp)
x = x + layers.Conv1D(Config.n_embd, 3, padding='causal', activation='gelu')(x)
gpt = keras.Model(inp, layers.Dense(len(chars))(x))
gpt.compile('adam', keras.losses.SparseCategoricalCrossentropy(from_logits=True))
# %%
history = gpt.fit(blocks[:, :-1], blocks[:, 1:], epochs=2, batch_size=16, verbose=0)
# %% repair
inp = keras.Input((None,), dtype='int32')
x = TokenAndPositionEmbedding(len(chars), Config.n_embd, Config.block_size)(inp)
x = x + layers.Conv1D(Config.n_embd, 3, padding='causal', activation='gelu')(x)
gpt = keras.Model(inp, layers.Dense(len(chars))(x))
gpt.compile('adam', keras.losses.SparseCategoricalCrossentropy(from_logits=True))
history = gpt.fit(blocks[:, :-1], blocks[:, 1:], epochs=2, batch_size=16, verbose=0)
# %% check
assert len(history.history['loss']) == 2 and blocks.shape == (48, 17) and gpt(blocks[:2, :-1]).shape == (2, 16, len(chars))
