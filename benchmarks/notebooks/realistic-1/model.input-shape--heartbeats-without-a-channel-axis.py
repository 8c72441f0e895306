# cause: model.input-shape
# %%
import os, gc, random, warnings
import numpy as np # linear algebra
import pandas as pd # data processing, CSV file I/O (e.g. pd.read_csv)
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers
warnings.simplefilter('ignore')
print(tf.__version__)
# %%
SEED = 2024
keras.utils.set_random_seed(SEED)
# %%
# stands in for the heartbeat CSV files
_r = np.random.default_rng(4)
for _f, _n in [('beats_train.csv', 240), ('beats_test.csv', 60)]:
    _k = _r.integers(0, 3, _n)
    pd.DataFrame(np.c_[np.sin(np.arange(32) * (_k[:, None] + 1) * .3) + _r.normal(0, .1, (_n, 32)), _k]).to_csv(_f, header=False, index=False)
# %%
from sklearn.model_selection import train_test_split
train_df = pd.read_csv('beats_train.csv', header=None)
test_df = pd.read_csv('beats_test.csv', header=None)
X, y = train_df.iloc[:, :-1].values, train_df.iloc[:, -1].astype(int).values
X_test, y_test = test_df.iloc[:, :-1].values, test_df.iloc[:, -1].astype(int).values
X_train, X_val, y_train, y_val = train_test_split(X, y, test_size=0.2, stratify=y, random_state=SEED)
# %%
def network():
    model = keras.Sequential([
        layers.Conv1D(6, 5, activation='relu'),
        layers.MaxPool1D(2),
        layers.Flatten(),
        layers.Dense(3, activation='softmax'),
    ])
    model.compile(keras.optimizers.Adam(0.02), 'sparse_categorical_crossentropy', metrics=['accuracy'])
    return model
# %%
model = network()
history = model.fit(X_train, y_train, epochs=3, batch_size=32, validation_data=(X_val, y_val), verbose=0)
y_pred = model.predict(X_test, verbose=0).argmax(axis=1)
pd.crosstab(y_test, y_pred)
# %% repair
X_train, X_val, X_test = X_train[..., None], X_val[..., None], X_test[..., None]
model = network()
history = model.fit(X_train, y_train, epochs=3, batch_size=32, validation_data=(X_val, y_val), verbose=0)
y_pred = model.predict(X_test, verbose=0).argmax(axis=1)
pd.crosstab(y_test, y_pred)
# %% check
assert len(history.history['val_loss']) == 3 and y_pred.shape == (60,) and (y_pred == y_test).mean() > .85
assert tuple(model.trainable_weights[0].shape) == (5, 1, 6)
