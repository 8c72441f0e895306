# cause: model.weights-mismatch, api.keras3, api.misuse
# mentions: built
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
# stands in for the input data
_r = np.random.default_rng(39)
ratings = pd.DataFrame({'user': _r.integers(0, 10, 96), 'book': _r.integers(0, 14, 96), 'rating': _r.random(96)})
# %%
class RecommenderNet(keras.Model):
    def __init__(self, n_users, n_books, dim=4, **kwargs):
        super().__init__(**kwargs)
        self.user_embedding, self.book_embedding = layers.Embedding(n_users, dim), layers.Embedding(n_books, dim)
        self.book_bias = layers.Embedding(n_books, 1)
    def call(self, inputs):
        dot = tf.reduce_sum(self.user_embedding(inputs[:, 0]) * self.book_embedding(inputs[:, 1]), 1, keepdims=True)
        return tf.nn.sigmoid(dot + self.book_bias(inputs[:, 1]))
# %%
model = RecommenderNet(10, 14)
model.compile(keras.optimizers.Adam(.05), 'mse')
model.fit(ratings[['user', 'book']].values, ratings.rating.values, epochs=2, verbose=0)
model.save_weights('recommender.weights.h5')
_want = model(np.c_[np.full(14, 3), np.arange(14)]).numpy().ravel()
del model; gc.collect()
# %%
def recommend(net, user, k=5):
    scores = net.predict(np.c_[np.full(14, user), np.arange(14)], verbose=0).ravel()
    return pd.Series(scores).nlargest(k)
# %%
best = RecommenderNet(10, 14)
best.load_weights('recommender.weights.h5')
top = recommend(best, user=3)
# %% repair
best = RecommenderNet(10, 14)
best(np.zeros((1, 2), 'int64'))
best.load_weights('recommender.weights.h5')
top = recommend(best, user=3)
# %% check
assert np.allclose(top.values, np.sort(_want)[::-1][:5], atol=1e-5) and list(top.index) == list(np.argsort(-_want)[:5])
