# cause: model.metric-range
# %%
import os, gc, glob, json, math, random, warnings
warnings.filterwarnings('ignore')
import numpy as np
import pandas as pd
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers
from sklearn.model_selection import train_test_split, KFold, StratifiedKFold
print(tf.__version__)
# %%
SEED = 7
keras.utils.set_random_seed(SEED)
# %%
# stands in for the competition's input folder
os.makedirs('data', exist_ok=True)
_r = np.random.default_rng(3)
_d = pd.DataFrame(_r.normal(size=(260, 4)).round(3), columns='dwell scroll rank hour'.split())
_z = _d.iloc[:, 0] + _d.iloc[:, 1]
_d.insert(0, 'id', range(5000, 5260))
_d['click'] = (_z > 0).astype(int)
_d[:200].to_csv('data/train.csv', index=False)
_d[200:].drop(columns='click').to_csv('data/test.csv', index=False)
_truth = _d[200:]['click'].values
# %%
train = pd.read_csv('data/train.csv')
test = pd.read_csv('data/test.csv')
print(train.shape, test.shape)
train.head()
# %%
X, y = train.values[:, 1:5], train.click.values
def make_model():
    m = keras.Sequential([layers.Input((4,)), layers.Dense(8, activation='relu'), layers.Dense(1)])
    m.compile(keras.optimizers.Adam(.03), keras.losses.BinaryCrossentropy(from_logits=True), metrics=[keras.metrics.AUC(name='auc', from_logits=True)])
    return m
model = make_model()
history = model.fit(X[:150], y[:150], epochs=5, verbose=0)
_z = np.array(model(X[150:])).ravel()
# %%
# threshold metrics on the hold-out; a click is a probability above one half
logits = model.predict(X[150:], verbose=0)
scores = {}
for m in [keras.metrics.Precision(name='precision'), keras.metrics.Recall(name='recall')]:
    probs = logits
    tf.debugging.assert_greater_equal(probs, 0., message='predictions must be >= 0')
    m.update_state(y[150:], probs)
    scores[m.name] = float(m.result())
# %% repair
# threshold metrics on the hold-out; a click is a probability above one half
logits = model.predict(X[150:], verbose=0)
scores = {}
for m in [keras.metrics.Precision(name='precision'), keras.metrics.Recall(name='recall')]:
    probs = tf.sigmoid(logits)
    tf.debugging.assert_greater_equal(probs, 0., message='predictions must be >= 0')
    m.update_state(y[150:], probs)
    scores[m.name] = float(m.result())
# %% check
from sklearn.metrics import precision_score, recall_score
assert np.allclose([scores['precision'], scores['recall']], [precision_score(y[150:], _z > 0), recall_score(y[150:], _z > 0)], atol=1e-4)
