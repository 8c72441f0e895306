# cause: api.keras3, api.misuse
# mentions: input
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
digits = load_digits()
x_train, x_test, y_train, y_test = train_test_split((digits.images[:300, ..., None] / 16).astype('float32'), digits.target[:300], test_size=60, random_state=0)
# %%
cnn = Sequential()
cnn.add(Conv2D(6, (3, 3), activation='relu', input_shape=(8, 8, 1)))
cnn.add(Flatten())
cnn.add(Dense(20, activation='tanh', name='features'))
cnn.add(Dense(10, activation='softmax'))
cnn.compile(Adam(0.01), 'sparse_categorical_crossentropy', metrics=['accuracy'])
cnn.fit(x_train, y_train, epochs=3, verbose=0)
_h = x_test
for _l in cnn.layers[:3]: _h = _l(_h)
# %%
from sklearn.svm import SVC
extractor = Model(inputs=cnn.input, outputs=cnn.get_layer('features').output)
feat_train = extractor.predict(x_train, verbose=0)
feat_test = extractor.predict(x_test, verbose=0)
svm = SVC(kernel='rbf').fit(feat_train, y_train)
svm_score = svm.score(feat_test, y_test)
print('CNN + SVM:', svm_score)
# %% repair
from sklearn.svm import SVC
extractor = Model(inputs=cnn.inputs[0], outputs=cnn.get_layer('features').output)
feat_train = extractor.predict(x_train, verbose=0)
feat_test = extractor.predict(x_test, verbose=0)
svm = SVC(kernel='rbf').fit(feat_train, y_train)
svm_score = svm.score(feat_test, y_test)
print('CNN + SVM:', svm_score)
# %% check
assert np.allclose(feat_test, _h, atol=1e-4) and svm_score > .6
