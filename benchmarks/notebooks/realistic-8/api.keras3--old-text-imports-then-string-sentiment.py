# cause: api.keras3
# mentions: Tokenizer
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
MAX_WORDS, MAX_LEN = 50, 8
train_df, val_df = train_test_split(df, test_size=.2, random_state=0)
# %%
from keras.preprocessing.text import Tokenizer
from keras.preprocessing.sequence import pad_sequences
tok = Tokenizer(num_words=MAX_WORDS)
tok.fit_on_texts(train_df.review)
X_train = pad_sequences(tok.texts_to_sequences(train_df.review), maxlen=MAX_LEN)
X_val = pad_sequences(tok.texts_to_sequences(val_df.review), maxlen=MAX_LEN)
model = keras.Sequential([layers.Embedding(MAX_WORDS, 8, input_length=MAX_LEN), layers.GlobalAveragePooling1D(), layers.Dense(1, activation='sigmoid')])
model.compile(keras.optimizers.Adam(.05), 'binary_crossentropy', metrics=['accuracy'])
model.fit(X_train, train_df.sentiment.values, epochs=5, batch_size=16, verbose=0)
p_positive = model.predict(X_val, verbose=0).ravel()
# %% repair
from tensorflow.keras.preprocessing.text import Tokenizer
from keras.preprocessing.sequence import pad_sequences
tok = Tokenizer(num_words=MAX_WORDS)
tok.fit_on_texts(train_df.review)
X_train = pad_sequences(tok.texts_to_sequences(train_df.review), maxlen=MAX_LEN)
X_val = pad_sequences(tok.texts_to_sequences(val_df.review), maxlen=MAX_LEN)
model = keras.Sequential([layers.Embedding(MAX_WORDS, 8, input_length=MAX_LEN), layers.GlobalAveragePooling1D(), layers.Dense(1, activation='sigmoid')])
model.compile(keras.optimizers.Adam(.05), 'binary_crossentropy', metrics=['accuracy'])
model.fit(X_train, (train_df.sentiment == 'positive').values.astype('float32'), epochs=5, batch_size=16, verbose=0)
p_positive = model.predict(X_val, verbose=0).ravel()
# %% check
assert ((p_positive > .5) == val_df.review.str.contains('great|superb|fun|moving').values).mean() > .85
