# cause: data.length-mismatch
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
tokens = vectorize(df.text.values).numpy()
meta = np.c_[df.text.str.len() / 50, df.text.str.count(' ') / 8]
# %%
from sklearn.model_selection import train_test_split
tok_train, tok_val, meta_train, meta_val, y_train, y_val = train_test_split(tokens, meta, df.label.values, test_size=.2, random_state=0)
# %%
t_in, m_in = layers.Input((8,)), layers.Input((2,))
t = layers.GlobalMaxPooling1D()(layers.Embedding(vectorize.vocabulary_size(), 8)(t_in))
model = keras.Model([t_in, m_in], layers.Dense(1, activation='sigmoid')(layers.concatenate([t, m_in])))
model.compile(keras.optimizers.Adam(.05), 'binary_crossentropy')
# %%
history = model.fit([tok_train, meta], y_train, epochs=6, batch_size=16, verbose=0)
val_pred = model.predict([tok_val, meta], verbose=0)[:, 0]
print('accuracy', ((val_pred > .5) == y_val).mean())
# %% repair
history = model.fit([tok_train, meta_train], y_train, epochs=6, batch_size=16, verbose=0)
val_pred = model.predict([tok_val, meta_val], verbose=0)[:, 0]
print('accuracy', ((val_pred > .5) == y_val).mean())
# %% check
assert len(history.history['loss']) == 6 and ((val_pred > .5) == y_val).mean() > .85
assert np.allclose(val_pred, model.predict([tok_val, meta_val], verbose=0)[:, 0], atol=1e-6)
