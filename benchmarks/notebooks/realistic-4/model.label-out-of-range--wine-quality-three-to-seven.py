# cause: model.label-out-of-range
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
# stands in for the competition's input folder
os.makedirs('data', exist_ok=True)
_r = np.random.default_rng(3)
_d = pd.DataFrame(_r.normal(size=(260, 4)).round(3), columns='alcohol acidity sugar density'.split())
_z = _d.iloc[:, 0] + _d.iloc[:, 1]
_d.insert(0, 'id', range(5000, 5260))
_k = np.arange(260) % 3; _d['alcohol'] = _d.alcohol / 4 + 2 * (_k - 1); _d['quality'] = np.array([3, 5, 7])[_k]
_d[:200].to_csv('data/train.csv', index=False)
_d[200:].drop(columns='quality').to_csv('data/test.csv', index=False)
_truth = _d[200:]['quality'].values
# %%
train = pd.read_csv('data/train.csv')
test = pd.read_csv('data/test.csv')
print(train.shape, test.shape)
train.head()
# %%
X, Xt = train.iloc[:, 1:5].values, test.iloc[:, 1:].values
n_classes = len(train.quality.unique())
X_tr, X_va, y_tr, y_va = train_test_split(X, train.quality.values, random_state=0)
# %%
clf = keras.Sequential([layers.Input((4,)), layers.Dense(12, activation='relu'), layers.Dense(int(n_classes), activation='softmax')])
clf.compile(keras.optimizers.Adam(.04), 'sparse_categorical_crossentropy', metrics=['accuracy'])
# %%
history = clf.fit(X_tr, y_tr, validation_data=(X_va, y_va), epochs=7, batch_size=16, verbose=0)
test.assign(quality=clf.predict(Xt, verbose=0).argmax(axis=1))[['id', 'quality']].to_csv('submission.csv', index=False)
# %% repair
X, Xt = train.iloc[:, 1:5].values, test.iloc[:, 1:].values
n_classes = train.quality.max() + 1
X_tr, X_va, y_tr, y_va = train_test_split(X, train.quality.values, random_state=0)
clf = keras.Sequential([layers.Input((4,)), layers.Dense(12, activation='relu'), layers.Dense(int(n_classes), activation='softmax')])
clf.compile(keras.optimizers.Adam(.04), 'sparse_categorical_crossentropy', metrics=['accuracy'])
history = clf.fit(X_tr, y_tr, validation_data=(X_va, y_va), epochs=7, batch_size=16, verbose=0)
test.assign(quality=clf.predict(Xt, verbose=0).argmax(axis=1))[['id', 'quality']].to_csv('submission.csv', index=False)
# %% check
assert (pd.read_csv('submission.csv').quality == _truth).mean() > .85 and history.history['val_accuracy'][-1] > .85
