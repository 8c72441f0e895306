# cause: api.graph-mode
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
_d = pd.DataFrame(_r.normal(size=(260, 4)).round(3), columns='temp humidity wind hour'.split())
_z = _d.iloc[:, 0] + _d.iloc[:, 1]
_d.insert(0, 'id', range(5000, 5260))
_d['demand'] = _z * 2
_d[:200].to_csv('data/train.csv', index=False)
_d[200:].drop(columns='demand').to_csv('data/test.csv', index=False)
_truth = _d[200:]['demand'].values
# %%
train = pd.read_csv('data/train.csv')
test = pd.read_csv('data/test.csv')
print(train.shape, test.shape)
train.head()
# %%
class Regressor(keras.Model):
    def __init__(self):
        super().__init__()
        self.h, self.o = layers.Dense(8, activation='tanh'), layers.Dense(1)
    def call(self, x):
        return self.o(self.h(x))[:, 0]
ds = tf.data.Dataset.from_tensor_slices((train.values[:, 1:5].astype('float32'), train.demand.values.astype('float32'))).batch(20)
model, opt = Regressor(), keras.optimizers.Adam(.03)
# %%
batch_losses = []
@tf.function
def train_step(x, y):
    with tf.GradientTape() as tape:
        loss = tf.reduce_mean(tf.square(y - model(x)))
    batch_losses.append(loss.numpy())
    opt.apply_gradients(zip(tape.gradient(loss, model.trainable_variables), model.trainable_variables))
# %%
for epoch in range(3):
    for xb, yb in ds:
        train_step(xb, yb)
    print(epoch, np.mean(batch_losses[-10:]))
# %% repair
batch_losses = []
def train_step(x, y):
    with tf.GradientTape() as tape:
        loss = tf.reduce_mean(tf.square(y - model(x)))
    batch_losses.append(loss.numpy())
    opt.apply_gradients(zip(tape.gradient(loss, model.trainable_variables), model.trainable_variables))
for epoch in range(3):
    for xb, yb in ds:
        train_step(xb, yb)
    print(epoch, np.mean(batch_losses[-10:]))
# %% check
_l = [float(v) for v in batch_losses]
assert len(_l) == 30 and np.mean(_l[-10:]) < .6 * np.mean(_l[:10]) and int(opt.iterations) == 30
