# cause: api.keras3, api.misuse
# mentions: sample_weight_mode
# %%
import numpy as np # linear algebra
import pandas as pd # data processing, CSV file I/O (e.g. pd.read_csv)
import os, glob, warnings
warnings.filterwarnings('ignore')
import tensorflow as tf
from tensorflow.keras.models import Sequential, Model, load_model
from tensorflow.keras.layers import *
from tensorflow.keras.optimizers import Adam, SGD, RMSprop
from sklearn.model_selection import train_test_split
tf.keras.utils.set_random_seed(7)
# %%
# stands in for the tagged corpus
_r = np.random.default_rng(0)
sentences = [list(_r.integers(1, 25, _r.integers(3, 9))) for _ in range(96)]
tags = [[1 + w % 3 for w in s] for s in sentences]
# %%
from tensorflow.keras.preprocessing.sequence import pad_sequences
MAX_LEN, VOCAB, N_TAGS = 8, 25, 4
X = pad_sequences(sentences, MAX_LEN, padding='post')
y = pad_sequences(tags, MAX_LEN, padding='post')
weights = (y != 0).astype('float32')   # the padding must not count
# %%
words = Input(shape=(MAX_LEN,))
h = Embedding(VOCAB, 8)(words)
h = Conv1D(12, 3, padding='same', activation='relu')(h)
model = Model(words, Dense(N_TAGS, activation='softmax')(h))
# %%
model.compile(optimizer=Adam(0.03), loss='sparse_categorical_crossentropy', weighted_metrics=['accuracy'], sample_weight_mode='temporal')
history = model.fit(X, y, sample_weight=weights, batch_size=16, epochs=6, verbose=0, max_queue_size=20)
model.save_weights('tagger_weights.h5')
pred = model.predict(X, verbose=0).argmax(-1)
# %% repair
model.compile(optimizer=Adam(0.03), loss='sparse_categorical_crossentropy', weighted_metrics=['accuracy'])
history = model.fit(X, y, sample_weight=weights, batch_size=16, epochs=6, verbose=0)
model.save_weights('tagger.weights.h5')
pred = model.predict(X, verbose=0).argmax(-1)
# %% check
assert len(history.history['loss']) == 6 and (pred == y)[y != 0].mean() > .9
assert (pred[y == 0] == 0).mean() < .2, 'the padding was trained on'
assert glob.glob('tagger*')
