# cause: api.keras3
# mentions: keras.preprocessing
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
# stands in for spam.csv
_r = np.random.default_rng(0)
_w = {'ham': 'see you at home later mum lunch sorry'.split(), 'spam': 'free prize claim now winner cash txt urgent'.split()}
pd.DataFrame([(k, ' '.join(_r.choice(_w[k] + ['the', 'to'], _r.integers(4, 10)))) for k in ['ham', 'spam'] * 80], columns=['v1', 'v2']).to_csv('spam.csv', index=False)
# %%
df = pd.read_csv('spam.csv', encoding='latin-1').rename(columns={'v1': 'label', 'v2': 'text'})
df['spam'] = (df.label == 'spam').astype(int)
df.groupby('label').describe()
# %%
X_train, X_test, y_train, y_test = train_test_split(df.text, df.spam.values, test_size=0.25, random_state=1)
max_words, max_len = 50, 10
# %%
from keras.preprocessing.text import Tokenizer
from keras.layers.embeddings import Embedding
from keras.preprocessing import sequence
tok = Tokenizer(num_words=max_words, oov_token='<OOV>')
tok.fit_on_texts(X_train)
train_seq = sequence.pad_sequences(tok.texts_to_sequences(X_train), maxlen=max_len)
test_seq = sequence.pad_sequences(tok.texts_to_sequences(X_test), maxlen=max_len)
model = Sequential([Embedding(max_words, 8, input_length=max_len), GlobalAveragePooling1D(), Dense(1, activation='sigmoid')])
model.compile(loss='binary_crossentropy', optimizer=RMSprop(lr=0.05), metrics=['accuracy'])
history = model.fit(train_seq, y_train, batch_size=16, epochs=5, verbose=0)
accr = model.evaluate(test_seq, y_test, verbose=0)
# %% repair
from tensorflow.keras.preprocessing.text import Tokenizer
from keras.layers import Embedding
from keras.preprocessing import sequence
tok = Tokenizer(num_words=max_words, oov_token='<OOV>')
tok.fit_on_texts(X_train)
train_seq = sequence.pad_sequences(tok.texts_to_sequences(X_train), maxlen=max_len)
test_seq = sequence.pad_sequences(tok.texts_to_sequences(X_test), maxlen=max_len)
model = Sequential([Embedding(max_words, 8, input_length=max_len), GlobalAveragePooling1D(), Dense(1, activation='sigmoid')])
model.compile(loss='binary_crossentropy', optimizer=RMSprop(learning_rate=0.05), metrics=['accuracy'])
history = model.fit(train_seq, y_train, batch_size=16, epochs=5, verbose=0)
accr = model.evaluate(test_seq, y_test, verbose=0)
# %% check
assert accr[1] > .85 and len(history.history['loss']) == 5 and np.shape(test_seq) == (40, 10)
assert np.isclose(float(model.optimizer.learning_rate), .05) and 'rmsprop' in type(model.optimizer).__name__.lower()
