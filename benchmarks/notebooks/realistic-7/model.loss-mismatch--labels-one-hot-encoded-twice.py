# cause: model.loss-mismatch
# mentions: y_train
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
from sklearn.datasets import load_digits
from tensorflow.keras.utils import to_categorical
def load_data():
    d = load_digits()
    return train_test_split(d.data[:300].astype('float32') / 16, to_categorical(d.target[:300]), test_size=0.2, random_state=0)
# %%
x_train, x_test, y_train, y_test = load_data()
print(x_train.shape[0], 'train samples', x_test.shape[0], 'test samples')
# %%
# convert class vectors to binary class matrices
num_classes = 10
y_train = to_categorical(y_train, num_classes)
y_test = to_categorical(y_test, num_classes)
# %%
model = Sequential([Input((64,)), Dense(32, activation='relu'), Dense(num_classes, activation='softmax')])
model.compile(loss='categorical_crossentropy', optimizer=Adam(0.02), metrics=['accuracy'])
# %%
history = model.fit(x_train, y_train, batch_size=30, epochs=5, verbose=0)
score = model.evaluate(x_test, y_test, verbose=0)
predicted = model.predict_classes(x_test)
# %% repair
# convert class vectors to binary class matrices
num_classes = 10
x_train, x_test, y_train, y_test = load_data()
model = Sequential([Input((64,)), Dense(32, activation='relu'), Dense(num_classes, activation='softmax')])
model.compile(loss='categorical_crossentropy', optimizer=Adam(0.02), metrics=['accuracy'])
history = model.fit(x_train, y_train, batch_size=30, epochs=5, verbose=0)
score = model.evaluate(x_test, y_test, verbose=0)
predicted = model.predict(x_test, verbose=0).argmax(-1)
# %% check
assert score[1] > .8 and len(history.history['loss']) == 5
assert np.shape(predicted) == (60,) and (predicted == load_data()[3].argmax(1)).mean() > .8
