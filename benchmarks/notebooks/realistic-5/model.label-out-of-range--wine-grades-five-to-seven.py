# cause: model.label-out-of-range
# %%
import os, glob, json
import numpy as np
import pandas as pd
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers
keras.utils.set_random_seed(42)
print(tf.__version__)
# %%
# stands in for the competition's input folder
os.makedirs('input', exist_ok=True)
_r = np.random.default_rng(1)
_z = _r.normal(size=(300, 4))
_d = pd.DataFrame(_z, columns=['alcohol', 'acidity', 'sugar', 'sulphates'])
_d.insert(0, 'id', range(300))
_d['quality'] = np.digitize(_z[:, 0], [-.5, .5]) + 5
_d[:240].to_csv('input/train.csv', index=False)
_d[240:].iloc[:, :-1].to_csv('input/test.csv', index=False)
_truth = _d.iloc[240:, -1].values
# %%
train = pd.read_csv('input/train.csv')
test = pd.read_csv('input/test.csv')
print(train.shape, test.shape)
train.head()
# %%
X, y = train.iloc[:, 1:5].values, train.quality.values
n_classes = len(np.unique(y))
train.quality.value_counts()
# %%
model = keras.Sequential([layers.Input((4,)), layers.Dense(16, activation='relu'), layers.Dense(n_classes, activation='softmax')])
model.compile(keras.optimizers.Adam(.03), 'sparse_categorical_crossentropy', metrics=['accuracy'])
# %%
history = model.fit(X, y, epochs=10, batch_size=16, verbose=0)
submission = pd.DataFrame({'id': test.id, 'quality': model.predict(test.iloc[:, 1:5].values, verbose=0).argmax(axis=1)})
submission.to_csv('submission.csv', index=False)
# %% repair
history = model.fit(X, y - 5, epochs=10, batch_size=16, verbose=0)
submission = pd.DataFrame({'id': test.id, 'quality': model.predict(test.iloc[:, 1:5].values, verbose=0).argmax(axis=1) + 5})
submission.to_csv('submission.csv', index=False)
# %% check
assert (pd.read_csv('submission.csv').quality == _truth).mean() > .8 and len(history.history['loss']) == 10
