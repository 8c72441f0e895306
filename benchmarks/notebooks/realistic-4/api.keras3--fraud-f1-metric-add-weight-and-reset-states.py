# cause: api.keras3, api.misuse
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
_d = pd.DataFrame(_r.normal(size=(260, 4)).round(3), columns='amount velocity hour distance'.split())
_z = _d.iloc[:, 0] + _d.iloc[:, 1]
_d.insert(0, 'id', range(5000, 5260))
_d['is_fraud'] = (_z > .4).astype(int)
_d[:200].to_csv('data/train.csv', index=False)
_d[200:].drop(columns='is_fraud').to_csv('data/test.csv', index=False)
_truth = _d[200:]['is_fraud'].values
# %%
train = pd.read_csv('data/train.csv')
test = pd.read_csv('data/test.csv')
print(train.shape, test.shape)
train.head()
# %%
class F1(keras.metrics.Metric):
    def __init__(self, name='f1', **kw):
        super().__init__(name=name, **kw)
        self.tp = self.add_weight('tp', initializer='zeros')
        self.wrong = self.add_weight('wrong', initializer='zeros')
    def update_state(self, y_true, y_pred, sample_weight=None):
        t = tf.reshape(tf.cast(y_true, tf.float32), [-1]); p = tf.reshape(tf.cast(y_pred > .5, tf.float32), [-1])
        self.tp.assign_add(tf.reduce_sum(t * p)); self.wrong.assign_add(tf.reduce_sum(tf.abs(t - p)))
    def result(self):
        return 2 * self.tp / (2 * self.tp + self.wrong + 1e-7)
# %%
X, y = train.iloc[:, 1:5].values, train.is_fraud.values
model = keras.Sequential([layers.Input((4,)), layers.Dense(8, activation='relu'), layers.Dense(1, activation='sigmoid')])
# %%
metric = F1()
model.compile(keras.optimizers.Adam(.03), 'binary_crossentropy', metrics=[metric])
log = model.fit(X[:150], y[:150], validation_data=(X[150:], y[150:]), epochs=4, verbose=0)
metric.reset_states()
metric.update_state(y, model.predict(X, verbose=0))
full_f1 = float(metric.result())
# %% repair
class F1(keras.metrics.Metric):
    def __init__(self, name='f1', **kw):
        super().__init__(name=name, **kw)
        self.tp = self.add_weight(name='tp', initializer='zeros')
        self.wrong = self.add_weight(name='wrong', initializer='zeros')
    def update_state(self, y_true, y_pred, sample_weight=None):
        t = tf.reshape(tf.cast(y_true, tf.float32), [-1]); p = tf.reshape(tf.cast(y_pred > .5, tf.float32), [-1])
        self.tp.assign_add(tf.reduce_sum(t * p)); self.wrong.assign_add(tf.reduce_sum(tf.abs(t - p)))
    def result(self):
        return 2 * self.tp / (2 * self.tp + self.wrong + 1e-7)
X, y = train.iloc[:, 1:5].values, train.is_fraud.values
model = keras.Sequential([layers.Input((4,)), layers.Dense(8, activation='relu'), layers.Dense(1, activation='sigmoid')])
metric = F1()
model.compile(keras.optimizers.Adam(.03), 'binary_crossentropy', metrics=[metric])
log = model.fit(X[:150], y[:150], validation_data=(X[150:], y[150:]), epochs=4, verbose=0)
metric.reset_state()
metric.update_state(y, model.predict(X, verbose=0))
full_f1 = float(metric.result())
# %% check
from sklearn.metrics import f1_score
_p = np.array(model(X)).ravel() > .5
assert abs(full_f1 - f1_score(y, _p)) < 1e-4 and abs(log.history['val_f1'][-1] - f1_score(y[150:], _p[150:])) < 1e-4
