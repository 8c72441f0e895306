# cause: model.loss-mismatch
# %%
import os, glob, json, warnings
import numpy as np, pandas as pd
import tensorflow as tf
import keras
from keras import layers
warnings.filterwarnings('ignore')
print(tf.__version__)
# %%
keras.utils.set_random_seed(2024)
rng = np.random.default_rng(0)
# %%
from sklearn.preprocessing import MultiLabelBinarizer
X = rng.normal(size=(160, 4)).astype('float32')
GENRES = ['action', 'comedy', 'drama', 'horror']
tags = [[g for g, v in zip(GENRES, row) if v > 0] for row in X]
# %%
mlb = MultiLabelBinarizer()
Y = mlb.fit_transform(tags)
print('tags per film', Y.sum(1).mean())
# %%
model = keras.Sequential([layers.Input((4,)), layers.Dense(len(mlb.classes_), activation='sigmoid')])
model.compile(keras.optimizers.Adam(.1), loss='sparse_categorical_crossentropy')
# %%
history = model.fit(X, Y, epochs=10, verbose=0)
predicted_tags = mlb.inverse_transform((model.predict(X) > .5).astype(int))
# %% repair
model = keras.Sequential([layers.Input((4,)), layers.Dense(len(mlb.classes_), activation='sigmoid')])
model.compile(keras.optimizers.Adam(.1), loss='binary_crossentropy')
history = model.fit(X, Y, epochs=10, verbose=0)
predicted_tags = mlb.inverse_transform((model.predict(X) > .5).astype(int))
# %% check
assert 'binary' in str(model.loss).lower() and np.mean([list(a) == b for a, b in zip(predicted_tags, tags)]) > .7
