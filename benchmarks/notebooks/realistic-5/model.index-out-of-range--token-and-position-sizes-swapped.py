# cause: model.index-out-of-range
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
class CFG:
    max_len = 12
    dim = 8
vectorize = layers.TextVectorization(output_sequence_length=CFG.max_len)
vectorize.adapt(df.text.values)
X, y = vectorize(df.text.values).numpy(), df.label.values
# %%
class TokenAndPosition(layers.Layer):
    def __init__(self, maxlen, vocab_size, dim):
        super().__init__()
        self.token = layers.Embedding(vocab_size, dim)
        self.position = layers.Embedding(maxlen, dim)
    def call(self, x):
        return self.token(x) + self.position(tf.range(tf.shape(x)[-1]))
# %%
inp = layers.Input((CFG.max_len,), dtype='int32')
x = TokenAndPosition(vectorize.vocabulary_size(), CFG.max_len, CFG.dim)(inp)
model = keras.Model(inp, layers.Dense(1, activation='sigmoid')(layers.GlobalAveragePooling1D()(x)))
model.compile(keras.optimizers.Adam(.05), 'binary_crossentropy', metrics=['accuracy'])
# %%
history = model.fit(X[:128], y[:128], epochs=6, batch_size=16, verbose=0)
loss, acc = model.evaluate(X[128:], y[128:], verbose=0)
# %% repair
x = TokenAndPosition(CFG.max_len, vectorize.vocabulary_size(), CFG.dim)(inp)
model = keras.Model(inp, layers.Dense(1, activation='sigmoid')(layers.GlobalAveragePooling1D()(x)))
model.compile(keras.optimizers.Adam(.05), 'binary_crossentropy', metrics=['accuracy'])
history = model.fit(X[:128], y[:128], epochs=6, batch_size=16, verbose=0)
loss, acc = model.evaluate(X[128:], y[128:], verbose=0)
# %% check
assert acc > .9 and len(history.history['loss']) == 6 and (X == vectorize(df.text.values).numpy()).all()
assert next(l for l in model.layers if hasattr(l, 'token')).token.input_dim >= vectorize.vocabulary_size()
