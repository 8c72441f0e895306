# cause: api.keras3
# mentions: predict_classes
# %%
import os
import math
import numpy as np
import pandas as pd
import tensorflow as tf
from tensorflow.keras.models import Sequential, Model, load_model
from tensorflow.keras.layers import *
from tensorflow.keras.optimizers import Adam
from tensorflow.keras.callbacks import EarlyStopping, ModelCheckpoint, ReduceLROnPlateau
from sklearn.model_selection import train_test_split
tf.keras.utils.set_random_seed(7)
# %%
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler
cancer = load_breast_cancer(as_frame=True)
X_train, X_test, y_train, y_test = train_test_split(cancer.data.iloc[:, :10], cancer.target.values, train_size=320, test_size=96, random_state=3)
scaler = StandardScaler()
X_train = scaler.fit_transform(X_train).astype('float32')
X_test = scaler.transform(X_test).astype('float32')
# %%
classifier = Sequential()
classifier.add(Dense(units=12, kernel_initializer='he_uniform', activation='relu', input_dim=10))
classifier.add(Dropout(0.1))
classifier.add(Dense(units=1, activation='sigmoid'))
classifier.compile(optimizer=Adam(0.02), loss='binary_crossentropy', metrics=['accuracy'])
classifier.fit(X_train, y_train, batch_size=32, epochs=4, verbose=0)
_w = classifier.get_weights()
# %%
from sklearn.metrics import accuracy_score, confusion_matrix, roc_auc_score
def report(clf, X, y, name):
    labels = clf.predict_classes(X)
    proba = clf.predict_proba(X)
    print(name); print(confusion_matrix(y, labels))
    return {'split': name, 'accuracy': accuracy_score(y, labels), 'auc': roc_auc_score(y, proba)}
# %%
scores = pd.DataFrame([report(classifier, X_train, y_train, 'train'), report(classifier, X_test, y_test, 'test')]).set_index('split')
scores
# %% repair
from sklearn.metrics import accuracy_score, confusion_matrix, roc_auc_score
def report(clf, X, y, name):
    labels = (clf.predict(X, verbose=0) > 0.5).astype('int32')
    proba = clf.predict(X, verbose=0)
    print(name); print(confusion_matrix(y, labels))
    return {'split': name, 'accuracy': accuracy_score(y, labels), 'auc': roc_auc_score(y, proba)}
scores = pd.DataFrame([report(classifier, X_train, y_train, 'train'), report(classifier, X_test, y_test, 'test')]).set_index('split')
scores
# %% check
_p = np.asarray(classifier(X_test)).ravel()
assert abs(scores.loc['test', 'accuracy'] - ((_p > .5) == y_test).mean()) < 1e-6
assert abs(scores.loc['test', 'auc'] - roc_auc_score(y_test, _p)) < 1e-3
assert all(np.allclose(a, b) for a, b in zip(_w, classifier.get_weights()))
