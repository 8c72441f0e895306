# cause: model.input-shape
# mentions: 10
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
_r = np.random.default_rng(31)
_w = 'good bad plot actor slow great film boring fun ending'.split()
train = pd.DataFrame({'review': [' '.join(_r.choice(_w, _r.integers(4, 11))) for _ in range(64)]}); train['label'] = train.review.str.contains('great') * 1
test = pd.DataFrame({'id': range(12), 'review': [' '.join(_r.choice(_w, 3 + i % 5)) for i in range(12)]})
# %%
from tensorflow.keras.preprocessing.text import Tokenizer
from tensorflow.keras.preprocessing.sequence import pad_sequences
MAX_LEN = 10
tok = Tokenizer(oov_token='<OOV>'); tok.fit_on_texts(train.review)
X = pad_sequences(tok.texts_to_sequences(train.review), maxlen=MAX_LEN, padding='post')
# %%
model = keras.Sequential([layers.Input((MAX_LEN,)), layers.Embedding(len(tok.word_index) + 1, 6), layers.Flatten(), layers.Dense(1, activation='sigmoid')])
model.compile('adam', 'binary_crossentropy')
model.fit(X, train.label.values, epochs=2, verbose=0)
_want = model(pad_sequences(tok.texts_to_sequences(test.review), maxlen=10, padding='post')).numpy().ravel()
# %%
X_test = pad_sequences(tok.texts_to_sequences(test.review), padding='post')
# %%
test['sentiment'] = model.predict(X_test, verbose=0).ravel()
test[['id', 'sentiment']].to_csv('submission.csv', index=False)
# %% repair
X_test = pad_sequences(tok.texts_to_sequences(test.review), maxlen=MAX_LEN, padding='post')
test['sentiment'] = model.predict(X_test, verbose=0).ravel()
test[['id', 'sentiment']].to_csv('submission.csv', index=False)
# %% check
assert np.allclose(pd.read_csv('submission.csv').sentiment, _want, atol=1e-5)
