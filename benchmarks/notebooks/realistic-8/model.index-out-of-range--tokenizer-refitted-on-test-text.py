# cause: model.index-out-of-range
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
from tensorflow.keras.preprocessing.text import Tokenizer
from tensorflow.keras.preprocessing.sequence import pad_sequences
tokenizer = Tokenizer()
tokenizer.fit_on_texts(df.review)
X = pad_sequences(tokenizer.texts_to_sequences(df.review), maxlen=12)
model = keras.Sequential([layers.Embedding(len(tokenizer.word_index) + 1, 8), layers.GlobalAveragePooling1D(), layers.Dense(1, activation='sigmoid')])
model.compile(keras.optimizers.Adam(.05), 'binary_crossentropy')
model.fit(X, (df.sentiment == 'positive').values.astype(int), epochs=6, verbose=0)
# %%
new_reviews = ['honestly superb acting plus great moving soundtrack', 'utterly boring sequel with dull weak jokes', 'kids found it fun really superb great', 'awful pacing awful dialogue so dull', 'what great costumes such moving fun finale', 'weak villain boring ending awful effects']
new_tokenizer = Tokenizer()
new_tokenizer.fit_on_texts(new_reviews)
X_new = pad_sequences(new_tokenizer.texts_to_sequences(new_reviews), maxlen=12)
# %%
verdicts = (model.predict(X_new, verbose=0).ravel() > .5).astype(int)
# %% repair
X_new = pad_sequences(tokenizer.texts_to_sequences(new_reviews), maxlen=12)
verdicts = (model.predict(X_new, verbose=0).ravel() > .5).astype(int)
# %% check
assert list(verdicts) == [1, 0, 1, 0, 1, 0]
