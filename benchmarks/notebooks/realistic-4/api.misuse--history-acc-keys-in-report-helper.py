# cause: api.misuse, api.keras3
# %%
import numpy as np # linear algebra
import pandas as pd # data processing, CSV file I/O (e.g. pd.read_csv)
import os, glob, math, json, random
from sklearn.model_selection import train_test_split, KFold, StratifiedKFold
# %%
import tensorflow as tf
import keras
from keras import layers
def set_seed(seed=2021):
    os.environ['PYTHONHASHSEED'] = str(seed)
    keras.utils.set_random_seed(seed)
set_seed()
print('Num GPUs Available:', len(tf.config.list_physical_devices('GPU')))
# %%
from sklearn.datasets import load_wine
from sklearn.preprocessing import scale
X, y = load_wine(return_X_y=True)
Xa, Xb, ya, yb = train_test_split(scale(X), y, random_state=0)
# %%
runs = {}
for units in (4, 16):
    m = keras.Sequential([layers.Input((13,)), layers.Dense(units, activation='relu'), layers.Dense(3, activation='softmax')])
    m.compile('rmsprop', 'sparse_categorical_crossentropy', metrics=['sparse_categorical_accuracy'])
    runs[units] = m.fit(Xa, ya, validation_data=(Xb, yb), epochs=3, verbose=0)
_h = {k: dict(v.history) for k, v in runs.items()}
# %%
def summarise(h):
    best = int(np.argmax(h.history['val_acc']))
    return dict(epoch=best + 1, train=h.history['acc'][best], valid=h.history['val_acc'][best])
# %%
report = pd.DataFrame({k: summarise(h) for k, h in runs.items()}).T
report
# %% repair
def summarise(h):
    best = int(np.argmax(h.history['val_sparse_categorical_accuracy']))
    return dict(epoch=best + 1, train=h.history['sparse_categorical_accuracy'][best], valid=h.history['val_sparse_categorical_accuracy'][best])
report = pd.DataFrame({k: summarise(h) for k, h in runs.items()}).T
report
# %% check
for _k, _v in _h.items():
    _b = np.argmax(_v['val_sparse_categorical_accuracy'])
    assert np.allclose(report.loc[_k], [_b + 1, _v['sparse_categorical_accuracy'][_b], _v['val_sparse_categorical_accuracy'][_b]])
