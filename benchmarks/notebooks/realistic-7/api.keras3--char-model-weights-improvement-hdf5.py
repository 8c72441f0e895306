# cause: api.keras3, api.misuse
# mentions: .hdf5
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
raw_text = ('alice was beginning to get very tired of sitting by her sister on the bank ' * 3).lower()
chars = sorted(set(raw_text))
char_to_int = {c: i for i, c in enumerate(chars)}
print('Total Characters:', len(raw_text), 'Total Vocab:', len(chars))
# %%
seq_length = 6
dataX, dataY = [], []
for i in range(len(raw_text) - seq_length):
    dataX.append([char_to_int[c] for c in raw_text[i:i + seq_length]])
    dataY.append(char_to_int[raw_text[i + seq_length]])
X = np.reshape(dataX, (len(dataX), seq_length, 1)) / float(len(chars))
y = tf.keras.utils.to_categorical(dataY)
# %%
model = Sequential()
model.add(SimpleRNN(16, input_shape=(X.shape[1], X.shape[2])))
model.add(Dense(y.shape[1], activation='softmax'))
model.compile(loss='categorical_crossentropy', optimizer='adam')
# %%
from tensorflow.keras.callbacks import ModelCheckpoint
filepath = 'weights-improvement-{epoch:02d}-{loss:.4f}.hdf5'
checkpoint = ModelCheckpoint(filepath, monitor='loss', verbose=1, save_best_only=True, mode='min')
history = model.fit(X, y, epochs=3, batch_size=32, callbacks=[checkpoint], verbose=0)
# load the network weights with the smallest loss
filename = sorted(glob.glob('weights-improvement-*.hdf5'))[-1]
model.load_weights(filename)
next_char = chars[int(np.argmax(model.predict(X[:1], verbose=0)))]
# %% repair
from tensorflow.keras.callbacks import ModelCheckpoint
filepath = 'weights-improvement-{epoch:02d}-{loss:.4f}.keras'
checkpoint = ModelCheckpoint(filepath, monitor='loss', verbose=1, save_best_only=True, mode='min')
history = model.fit(X, y, epochs=3, batch_size=32, callbacks=[checkpoint], verbose=0)
# load the network weights with the smallest loss
filename = sorted(glob.glob('weights-improvement-*.keras'))[-1]
model.load_weights(filename)
next_char = chars[int(np.argmax(model.predict(X[:1], verbose=0)))]
# %% check
assert len(history.history['loss']) == 3 and next_char in chars
assert len(glob.glob('weights-improvement-*')) >= 3 and os.path.basename(filename).startswith('weights-improvement-03')
