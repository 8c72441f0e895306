# cause: model.index-out-of-range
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
MAXLEN = 10
vec = layers.TextVectorization(max_tokens=30, output_sequence_length=MAXLEN)
vec.adapt(df.text.tolist())
tokens = vec(df.text.tolist()).numpy()
# %%
class TokenAndPosition(layers.Layer):
    def __init__(self, vocab, dim, maxlen=6):
        super().__init__()
        self.tok, self.pos = layers.Embedding(vocab, dim), layers.Embedding(maxlen, dim)
    def call(self, x):
        return self.tok(x) + self.pos(tf.range(tf.shape(x)[1]))
# %%
model = keras.Sequential([layers.Input((MAXLEN,), dtype='int32'), TokenAndPosition(30, 8), layers.GlobalMaxPooling1D(), layers.Dense(1, activation='sigmoid')])
model.compile(keras.optimizers.Adam(.05), 'binary_crossentropy', metrics=['accuracy'])
# %%
model.fit(tokens, df.label.values, epochs=6, verbose=0)
loss, acc = model.evaluate(tokens, df.label.values, use_multiprocessing=True)
# %% repair
class TokenAndPosition(layers.Layer):
    def __init__(self, vocab, dim, maxlen=6):
        super().__init__()
        self.tok, self.pos = layers.Embedding(vocab, dim), layers.Embedding(maxlen, dim)
    def call(self, x):
        return self.tok(x) + self.pos(tf.range(tf.shape(x)[1]))
model = keras.Sequential([layers.Input((MAXLEN,), dtype='int32'), TokenAndPosition(30, 8, MAXLEN), layers.GlobalMaxPooling1D(), layers.Dense(1, activation='sigmoid')])
model.compile(keras.optimizers.Adam(.05), 'binary_crossentropy', metrics=['accuracy'])
model.fit(tokens, df.label.values, epochs=6, verbose=0)
loss, acc = model.evaluate(tokens, df.label.values)
# %% check
assert acc > .9 and tokens.shape == (96, 10) and model.layers[0].pos.input_dim >= 10
