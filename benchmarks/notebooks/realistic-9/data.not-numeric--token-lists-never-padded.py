# cause: data.not-numeric
# %%
# stands in for the attached data set
import os
import numpy as np
import pandas as pd
_g = np.random.default_rng(9)
_filler = 'the a this phone case battery screen cable box was is really quite very after week month price size colour delivery charger sound button strap fit and but it my'.split()
_mood = [['awful', 'broken', 'refund'], ['great', 'perfect', 'love']]
_y = _g.integers(0, 2, 180)
pd.DataFrame({'review': [' '.join(_g.permutation(list(_g.choice(_filler, _g.integers(3, 11))) + list(_g.choice(_mood[_k], 2)))) for _k in _y], 'liked': _y}).to_csv('reviews.csv', index=False)
# %%
import re
from collections import Counter
import tensorflow as tf
from tensorflow.keras import layers
from sklearn.model_selection import train_test_split
tf.keras.utils.set_random_seed(3)
# %%
reviews = pd.read_csv('reviews.csv')
reviews['tokens'] = reviews.review.apply(lambda s: re.findall(r'[a-z]+', s.lower()))
reviews.tokens.str.len().describe()
# %%
counts = Counter(word for tokens in reviews.tokens for word in tokens)
word2idx = {'<pad>': 0, '<unk>': 1}
for word, _ in counts.most_common():
    word2idx[word] = len(word2idx)

def encode(tokens):
    return [word2idx.get(word, 1) for word in tokens]

reviews['ids'] = reviews.tokens.apply(encode)
# %%
x_train, x_val, y_train, y_val = train_test_split(reviews.ids.values, reviews.liked.values, test_size=0.2, random_state=0)
print(x_train.shape, x_train[0])
# %%
def fasttext_like(vocab_size, dim=8):
    ids = layers.Input((None,), dtype='int32')
    x = layers.Embedding(vocab_size, dim, mask_zero=True)(ids)
    x = layers.GlobalAveragePooling1D()(x)
    return tf.keras.Model(ids, layers.Dense(1, activation='sigmoid')(x))

model = fasttext_like(len(word2idx))
model.compile(tf.keras.optimizers.Adam(0.05), 'binary_crossentropy', metrics=['accuracy'])
# %%
history = model.fit(x_train, y_train, validation_data=(x_val, y_val), epochs=5, batch_size=16, verbose=0)
# %% repair
x_train, x_val, y_train, y_val = train_test_split(tf.keras.utils.pad_sequences(reviews.ids.tolist(), padding='post'), reviews.liked.values, test_size=0.2, random_state=0)
print(x_train.shape, x_train[0])
history = model.fit(x_train, y_train, validation_data=(x_val, y_val), epochs=5, batch_size=16, verbose=0)
# %% check
assert len(history.history['val_loss']) == 5 and history.history['val_accuracy'][-1] > .85
assert int(model.optimizer.iterations) == 45, 'reviews were dropped'
