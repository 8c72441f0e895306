# cause: model.loss-mismatch
# %%
import os, glob, math, warnings
warnings.filterwarnings('ignore')
import numpy as np
import pandas as pd
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers
from sklearn.model_selection import train_test_split
keras.utils.set_random_seed(42)
print(tf.__version__)
# %%
from sklearn.preprocessing import MultiLabelBinarizer
rng = np.random.default_rng(0)
X = rng.normal(size=(240, 5)).astype('float32')
_g = ['action', 'comedy', 'drama', 'romance']
movies = pd.DataFrame({'genres': [[g for g, v in zip(_g, row) if v > 0] for row in X]})
mlb = MultiLabelBinarizer()
Y = mlb.fit_transform(movies.genres)
X_train, X_val, Y_train, Y_val = train_test_split(X, Y, random_state=0)
movies.head()
# %%
class Tagger(keras.Model):
    def __init__(self, n_tags):
        super().__init__()
        self.hidden = layers.Dense(16, activation='relu')
        self.out = layers.Dense(n_tags, activation='sigmoid')
    def call(self, x):
        return self.out(self.hidden(x))
model = Tagger(len(mlb.classes_))
model.compile(keras.optimizers.Adam(.04), 'sparse_categorical_crossentropy')
# %%
model.fit(X_train, Y_train, epochs=8, verbose=0)
tags = mlb.inverse_transform(model.predict(X_val, verbose=0) > .5)
# %% repair
class Tagger(keras.Model):
    def __init__(self, n_tags):
        super().__init__()
        self.hidden = layers.Dense(16, activation='relu')
        self.out = layers.Dense(n_tags, activation='sigmoid')
    def call(self, x):
        return self.out(self.hidden(x))
model = Tagger(len(mlb.classes_))
model.compile(keras.optimizers.Adam(.04), 'binary_crossentropy')
model.fit(X_train, Y_train, epochs=8, verbose=0)
tags = mlb.inverse_transform(model.predict(X_val, verbose=0) > .5)
# %% check
assert (mlb.transform(tags) == Y_val).mean() > .92
