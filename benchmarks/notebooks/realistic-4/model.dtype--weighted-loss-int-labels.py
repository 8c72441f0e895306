# cause: model.dtype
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
_d = pd.DataFrame(_r.normal(size=(260, 4)).round(3), columns='lactate heart_rate temp age'.split())
_z = _d.iloc[:, 0] + _d.iloc[:, 1]
_d.insert(0, 'id', range(5000, 5260))
_d['sepsis'] = (_z > .7).astype(int)
_d[:200].to_csv('data/train.csv', index=False)
_d[200:].drop(columns='sepsis').to_csv('data/test.csv', index=False)
_truth = _d[200:]['sepsis'].values
# %%
train = pd.read_csv('data/train.csv')
test = pd.read_csv('data/test.csv')
print(train.shape, test.shape)
train.head()
# %%
POS_WEIGHT = 3.0
def weighted_bce(y, logits):
    p = tf.sigmoid(logits[:, 0])
    return -tf.reduce_mean(tf.math.log(p + 1e-7) * y * POS_WEIGHT + tf.math.log(1 - p + 1e-7) * (1 - y))
# %%
X, y = train.values[:, 1:5].astype('float32'), train.sepsis.values
ds = tf.data.Dataset.from_tensor_slices((X, y)).batch(40)
net = keras.Sequential([layers.Input((4,)), layers.Dense(1)])
opt = keras.optimizers.Adam(.2)
# %%
curve = []
for epoch in range(4):
    for xb, yb in ds:
        with tf.GradientTape() as tape:
            loss = weighted_bce(yb, net(xb))
        opt.apply_gradients(zip(tape.gradient(loss, net.trainable_weights), net.trainable_weights))
    curve.append(float(loss))
# %% repair
POS_WEIGHT = 3.0
def weighted_bce(y, logits):
    y = tf.cast(y, logits.dtype)
    p = tf.sigmoid(logits[:, 0])
    return -tf.reduce_mean(tf.math.log(p + 1e-7) * y * POS_WEIGHT + tf.math.log(1 - p + 1e-7) * (1 - y))
X, y = train.values[:, 1:5].astype('float32'), train.sepsis.values
ds = tf.data.Dataset.from_tensor_slices((X, y)).batch(40)
net = keras.Sequential([layers.Input((4,)), layers.Dense(1)])
opt = keras.optimizers.Adam(.2)
curve = []
for epoch in range(4):
    for xb, yb in ds:
        with tf.GradientTape() as tape:
            loss = weighted_bce(yb, net(xb))
        opt.apply_gradients(zip(tape.gradient(loss, net.trainable_weights), net.trainable_weights))
    curve.append(float(loss))
# %% check
assert len(curve) == 4 and ((np.array(net(X))[:, 0] > 0) == y).mean() > .8
assert abs(float(weighted_bce(tf.constant([1., 0.]), tf.zeros((2, 1)))) - 2 * np.log(2)) < 1e-3
