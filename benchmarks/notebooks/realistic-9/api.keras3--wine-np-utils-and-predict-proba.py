# cause: api.keras3
# mentions: np_utils
# %%
# stands in for the attached data set
import os
import numpy as np
import pandas as pd
_g = np.random.default_rng(9)
_q = _g.integers(0, 3, 270)
pd.DataFrame({'acidity': 7 + _g.normal(0, 1, 270), 'sugar': 6 - 1.5 * _q + _g.normal(0, .5, 270), 'chlorides': _g.gamma(2, .04, 270),
              'pH': _g.normal(3.3, .15, 270), 'alcohol': 9 + 1.4 * _q + _g.normal(0, .35, 270), 'quality': _q + 5}).to_csv('winequality.csv', index=False)
# %%
import keras
from keras.models import Sequential
from keras.layers import Dense, Dropout
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import LabelEncoder, StandardScaler
from sklearn.metrics import log_loss, confusion_matrix
seed = 7
keras.utils.set_random_seed(seed)
# %%
wine = pd.read_csv('winequality.csv')
wine.groupby('quality').mean()
# %%
wine.corr()['quality'].sort_values()
# %%
encoder = LabelEncoder()
encoded_Y = encoder.fit_transform(wine['quality'])
X_train, X_test, y_train, y_test = train_test_split(wine.drop('quality', axis=1), encoded_Y, test_size=0.2, random_state=seed)
ss = StandardScaler().fit(X_train)
X_train, X_test = ss.transform(X_train), ss.transform(X_test)
# %%
def baseline_model():
    model = Sequential()
    model.add(Dense(12, input_dim=5, kernel_initializer='he_uniform', activation='relu'))
    model.add(Dropout(0.1))
    model.add(Dense(3, activation='softmax'))
    model.compile(loss='categorical_crossentropy', optimizer=keras.optimizers.Adam(0.02), metrics=['accuracy'])
    return model
# %%
from keras.utils import np_utils
dummy_y = np_utils.to_categorical(y_train)
clf = baseline_model()
hist = clf.fit(X_train, dummy_y, nb_epoch=6, batch_size=16, verbose=0)
proba = clf.predict_proba(X_test)
predicted_quality = encoder.inverse_transform(proba.argmax(axis=1))
print('log loss', log_loss(y_test, proba))
print(confusion_matrix(encoder.inverse_transform(y_test), predicted_quality))
# %% repair
from keras.utils import to_categorical
dummy_y = to_categorical(y_train)
clf = baseline_model()
hist = clf.fit(X_train, dummy_y, epochs=6, batch_size=16, verbose=0)
proba = clf.predict(X_test)
predicted_quality = encoder.inverse_transform(proba.argmax(axis=1))
print('log loss', log_loss(y_test, proba))
print(confusion_matrix(encoder.inverse_transform(y_test), predicted_quality))
# %% check
assert len(hist.history['loss']) == 6 and proba.shape == (54, 3) and np.allclose(proba.sum(1), 1, atol=1e-4)
assert (predicted_quality == encoder.inverse_transform(y_test)).mean() > .75
