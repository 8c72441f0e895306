# cause: model.input-shape
# mentions: 32
# %%
# stands in for the attached data set
import os
import numpy as np
import pandas as pd
_g = np.random.default_rng(9)
os.makedirs('heartbeat', exist_ok=True)
_t = np.linspace(0, 1, 32)
for _n, _c in [('train', 192), ('test', 48)]:
    _y = np.arange(_c) % 3
    _x = np.sin(2 * np.pi * (1 + 2 * _y[:, None]) * _t) + _g.normal(0, .2, (_c, 32))
    pd.DataFrame(np.c_[_x, _y]).to_csv(f'heartbeat/beats_{_n}.csv', header=False, index=False)
# %%
import tensorflow as tf
from tensorflow.keras.models import Sequential
from tensorflow.keras.layers import Conv1D, MaxPool1D, Flatten, Dense, Dropout
from sklearn.utils import shuffle
from sklearn.metrics import classification_report
tf.keras.utils.set_random_seed(0)
# %%
mit_train = shuffle(pd.read_csv('heartbeat/beats_train.csv', header=None), random_state=0)
mit_test = pd.read_csv('heartbeat/beats_test.csv', header=None)
mit_train.iloc[:, -1].value_counts()
# %%
X_train, y_train = mit_train.iloc[:, :32].values, mit_train[32].astype(int).values
X_test, y_test = mit_test.iloc[:, :32].values, mit_test[32].astype(int).values
print('X_train', X_train.shape, 'y_train', y_train.shape)
# %%
cnn = Sequential()
cnn.add(Conv1D(8, kernel_size=5, activation='relu'))
cnn.add(MaxPool1D(pool_size=2))
cnn.add(Dropout(0.1))
cnn.add(Flatten())
cnn.add(Dense(3, activation='softmax'))
# %%
cnn.compile(optimizer=tf.keras.optimizers.Adam(0.01), loss='categorical_crossentropy', metrics=['accuracy'])
# %%
history = cnn.fit(X_train, y_train, epochs=4, batch_size=16, validation_data=(X_test, y_test), verbose=0)
y_pred = np.argmax(cnn.predict(X_test, verbose=0), axis=1)
# %% repair
X_train, y_train = mit_train.iloc[:, :32].values, mit_train[32].astype(int).values
X_test, y_test = mit_test.iloc[:, :32].values, mit_test[32].astype(int).values
print('X_train', X_train.shape, 'y_train', y_train.shape)
X_train, X_test = X_train[..., None], X_test[..., None]
cnn = Sequential()
cnn.add(Conv1D(8, kernel_size=5, activation='relu'))
cnn.add(MaxPool1D(pool_size=2))
cnn.add(Dropout(0.1))
cnn.add(Flatten())
cnn.add(Dense(3, activation='softmax'))
cnn.compile(optimizer=tf.keras.optimizers.Adam(0.01), loss='sparse_categorical_crossentropy', metrics=['accuracy'])
history = cnn.fit(X_train, y_train, epochs=4, batch_size=16, validation_data=(X_test, y_test), verbose=0)
y_pred = np.argmax(cnn.predict(X_test, verbose=0), axis=1)
# %% check
assert len(history.history['val_loss']) == 4 and (y_pred == mit_test[32].values).mean() > .85
assert [_l.kernel.shape[:2] for _l in cnn.layers if isinstance(_l, Conv1D)] == [(5, 1)]
