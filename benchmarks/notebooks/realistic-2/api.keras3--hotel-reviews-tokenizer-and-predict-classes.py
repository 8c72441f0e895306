# cause: api.keras3
# %%
import os
import math
import random
import numpy as np
import pandas as pd
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers, models, callbacks
from tensorflow.keras.models import Sequential, Model, load_model
from tensorflow.keras.layers import Input, Dense, Dropout, Flatten, Conv2D, MaxPooling2D, LSTM, Embedding
from sklearn.model_selection import train_test_split
# %%
tf.keras.utils.set_random_seed(7)
print("Num GPUs Available:", len(tf.config.list_physical_devices('GPU')))
# %%
# stands in for the uploaded CSV
_g = np.random.default_rng(8)
_w = 'the a room hotel staff breakfast bed view pool was very quite stay night price desk street lift towel shower window floor bar garden'.split()
_s = [['dirty', 'noisy', 'rude', 'awful'], ['clean', 'lovely', 'friendly', 'superb']]
pd.DataFrame([(' '.join(_g.permutation(list(_g.choice(_w, _g.integers(3, 10))) + list(_g.choice(_s[_i % 2], 2)))), _i % 2) for _i in range(120)],
             columns=['review', 'liked']).to_csv('reviews.csv', index=False)
# %%
df = pd.read_csv('reviews.csv')
df['n_words'] = df.review.str.split().str.len()
df.describe()
# %%
max_words = 60
max_len = 12
train_txt, test_txt, Y_train, Y_test = train_test_split(df.review, df.liked.values, test_size=0.2, random_state=1)
# %%
def RNN():
    model = Sequential()
    model.add(Embedding(max_words, 6))
    model.add(layers.GlobalAveragePooling1D())
    model.add(Dense(1, activation='sigmoid'))
    model.compile(loss='binary_crossentropy', optimizer=keras.optimizers.RMSprop(0.05), metrics=['accuracy'])
    return model
# %%
from keras.preprocessing.text import Tokenizer
from keras.preprocessing import sequence
from sklearn.metrics import confusion_matrix

tok = Tokenizer(num_words=max_words)
tok.fit_on_texts(train_txt)
train_matrix = sequence.pad_sequences(tok.texts_to_sequences(train_txt), maxlen=max_len)
test_matrix = sequence.pad_sequences(tok.texts_to_sequences(test_txt), maxlen=max_len)

model = RNN()
history = model.fit(train_matrix, Y_train, batch_size=16, epochs=4, verbose=0)
y_pred = model.predict_classes(test_matrix)
cm = confusion_matrix(Y_test, y_pred)
print(cm)
# %% repair
from tensorflow.keras.preprocessing.text import Tokenizer
from keras.preprocessing import sequence
from sklearn.metrics import confusion_matrix

tok = Tokenizer(num_words=max_words)
tok.fit_on_texts(train_txt)
train_matrix = sequence.pad_sequences(tok.texts_to_sequences(train_txt), maxlen=max_len)
test_matrix = sequence.pad_sequences(tok.texts_to_sequences(test_txt), maxlen=max_len)

model = RNN()
history = model.fit(train_matrix, Y_train, batch_size=16, epochs=4, verbose=0)
y_pred = (model.predict(test_matrix) > 0.5).astype('int32')
cm = confusion_matrix(Y_test, y_pred)
print(cm)
# %% check
assert len(history.history['loss']) == 4 and cm.sum() == 24 and train_matrix.shape == (96, 12)
assert (np.ravel(y_pred) == (model(test_matrix).numpy().ravel() > .5)).all() and len(np.unique(y_pred)) == 2
