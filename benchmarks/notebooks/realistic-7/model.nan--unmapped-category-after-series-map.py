# cause: model.nan
# mentions: smoking
# %%
import os, glob, json, math, random
import numpy as np
import pandas as pd
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers
keras.utils.set_random_seed(42)
print(tf.__version__)
# %%
# stands in for the stroke table
_r = np.random.default_rng(0)
_d = pd.DataFrame({'age': _r.integers(20, 85, 180), 'glucose': _r.normal(105, 25, 180), 'smoking': _r.choice(['never', 'formerly', 'smokes', 'Smokes'], 180, p=[.4, .3, .2, .1])})
_d.assign(stroke=(_d.smoking.str.lower() == 'smokes').astype(int)).to_csv('stroke.csv', index=False)
# %%
df = pd.read_csv('stroke.csv')
print(df.isnull().sum())   # no missing values
df['smoking'] = df['smoking'].map({'never': 0, 'formerly': 1, 'smokes': 2})
# %%
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler
X = StandardScaler().fit_transform(df[['age', 'glucose', 'smoking']])
X_train, X_val, y_train, y_val = train_test_split(X, df.stroke.values, test_size=0.25, random_state=0)
# %%
model = keras.Sequential([keras.Input((3,)), layers.Dense(8, activation='tanh'), layers.Dense(1, activation='sigmoid')])
model.compile(keras.optimizers.Adam(0.05), 'binary_crossentropy')
history = model.fit(X_train, y_train, epochs=6, verbose=0)
# %%
from sklearn.metrics import roc_auc_score
auc = roc_auc_score(y_val, model.predict(X_val, verbose=0))
print('AUC', auc)
# %% repair
df = pd.read_csv('stroke.csv')
print(df.isnull().sum())   # no missing values
df['smoking'] = df['smoking'].str.lower().map({'never': 0, 'formerly': 1, 'smokes': 2})
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler
X = StandardScaler().fit_transform(df[['age', 'glucose', 'smoking']])
X_train, X_val, y_train, y_val = train_test_split(X, df.stroke.values, test_size=0.25, random_state=0)
model = keras.Sequential([keras.Input((3,)), layers.Dense(8, activation='tanh'), layers.Dense(1, activation='sigmoid')])
model.compile(keras.optimizers.Adam(0.05), 'binary_crossentropy')
history = model.fit(X_train, y_train, epochs=6, verbose=0)
from sklearn.metrics import roc_auc_score
auc = roc_auc_score(y_val, model.predict(X_val, verbose=0))
print('AUC', auc)
# %% check
assert auc > .97 and len(X_train) + len(X_val) == 180 and X_train.shape[1] == 3 and np.isfinite(history.history['loss']).all()
_all = np.r_[X_train, X_val]; _t = np.r_[y_train, y_val]
assert ((model(_all).numpy().ravel() > .5) == _t).mean() > .96
