# cause: api.keras3, api.misuse
# mentions: metrics_names
# %%
import numpy as np # linear algebra
import pandas as pd # data processing, CSV file I/O (e.g. pd.read_csv)
import os, glob, warnings
warnings.filterwarnings('ignore')
import tensorflow as tf
from tensorflow.keras.models import Sequential, Model, load_model
from tensorflow.keras.layers import *
from tensorflow.keras.optimizers import Adam, SGD, RMSprop
from sklearn.model_selection import train_test_split
tf.keras.utils.set_random_seed(7)
# %%
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import StratifiedKFold
from sklearn.preprocessing import scale
X, Y = load_breast_cancer(return_X_y=True)
X, Y = scale(X[:240]).astype('float32'), Y[:240]
# %%
def create_model():
    model = Sequential([Input((30,)), Dense(8, activation='relu'), Dense(1, activation='sigmoid')])
    model.compile(loss='binary_crossentropy', optimizer=Adam(0.02), metrics=['accuracy', tf.keras.metrics.Recall(name='recall')])
    return model
# %%
folds = []
for train, test in StratifiedKFold(n_splits=2, shuffle=True, random_state=7).split(X, Y):
    model = create_model()
    model.fit(X[train], Y[train], epochs=3, batch_size=20, verbose=0)
    folds.append((model, test))
# %%
rows = []
for model, test in folds:
    scores = dict(zip(model.metrics_names, model.evaluate(X[test], Y[test], verbose=0)))
    rows.append({'loss': scores['loss'], 'acc': scores['accuracy'], 'recall': scores['recall']})
cv = pd.DataFrame(rows)
print('%.2f%% (+/- %.2f%%)' % (cv.acc.mean() * 100, cv.acc.std() * 100))
# %% repair
rows = []
for model, test in folds:
    scores = model.evaluate(X[test], Y[test], verbose=0, return_dict=True)
    rows.append({'loss': scores['loss'], 'acc': scores['accuracy'], 'recall': scores['recall']})
cv = pd.DataFrame(rows)
print('%.2f%% (+/- %.2f%%)' % (cv.acc.mean() * 100, cv.acc.std() * 100))
# %% check
assert len(cv) == 2
for (_m, _t), _row in zip(folds, cv.itertuples()):
    _p = _m(X[_t]).numpy().ravel() > .5
    assert np.isclose(_row.acc, (_p == Y[_t]).mean(), atol=1e-4) and np.isclose(_row.recall, _p[Y[_t] == 1].mean(), atol=1e-4)
