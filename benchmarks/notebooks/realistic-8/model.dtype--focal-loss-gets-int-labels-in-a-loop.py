# cause: model.dtype
# mentions: int64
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
# stands in for the competition's input folder
os.makedirs('data', exist_ok=True)
_r = np.random.default_rng(3)
_d = pd.DataFrame(_r.normal(size=(300, 4)).round(3), columns=['tenure', 'usage', 'balance', 'calls'])
_d.insert(0, 'id', range(1000, 1300))
_d['target'] = (_d.tenure + _d.usage > 0).astype(int)
_d[:240].to_csv('data/train.csv', index=False)
_d[240:].drop(columns='target').to_csv('data/test.csv', index=False)
_truth = _d.target.values[240:]
# %%
train = pd.read_csv('data/train.csv')
test = pd.read_csv('data/test.csv')
print(train.shape, test.shape)
train.head()
# %%
def focal_loss(y_true, y_pred, gamma=2.):
    p = tf.clip_by_value(y_pred, 1e-6, 1 - 1e-6)
    pt = y_true * p + (1 - y_true) * (1 - p)
    return -tf.reduce_mean((1 - pt) ** gamma * tf.math.log(pt))
ds = tf.data.Dataset.from_tensor_slices((train.iloc[:, 1:5].values.astype('float32'), train[['target']].values)).batch(40)
net = keras.Sequential([keras.Input((4,)), layers.Dense(1, activation='sigmoid')])
opt = keras.optimizers.Adam(.1)
# %%
epoch_loss = []
for epoch in range(4):
    for xb, yb in ds:
        with tf.GradientTape() as tape:
            loss = focal_loss(yb, net(xb, training=True))
        opt.apply_gradients(zip(tape.gradient(loss, net.trainable_weights), net.trainable_weights))
    epoch_loss.append(float(loss))
# %% repair
epoch_loss = []
for epoch in range(4):
    for xb, yb in ds:
        with tf.GradientTape() as tape:
            loss = focal_loss(tf.cast(yb, tf.float32), net(xb, training=True))
        opt.apply_gradients(zip(tape.gradient(loss, net.trainable_weights), net.trainable_weights))
    epoch_loss.append(float(loss))
# %% check
assert len(epoch_loss) == 4 and ((net(test.iloc[:, 1:].values).numpy().ravel() > .5) == _truth).mean() > .85
