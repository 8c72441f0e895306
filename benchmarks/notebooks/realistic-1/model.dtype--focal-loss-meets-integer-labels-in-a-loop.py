# cause: model.dtype
# mentions: int64
# %%
import os, gc, random, warnings
import numpy as np # linear algebra
import pandas as pd # data processing, CSV file I/O (e.g. pd.read_csv)
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers
warnings.simplefilter('ignore')
print(tf.__version__)
# %%
SEED = 2024
keras.utils.set_random_seed(SEED)
# %%
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler
cancer = load_breast_cancer(as_frame=True)
X_train, X_test, y_train, y_test = train_test_split(cancer.data.iloc[:, :10], cancer.target.values, train_size=320, test_size=96, random_state=3)
scaler = StandardScaler()
X_train = scaler.fit_transform(X_train).astype('float32')
X_test = scaler.transform(X_test).astype('float32')
# %%
def focal_loss(y_true, y_prob, gamma=2.0, alpha=0.4):
    y_prob = tf.clip_by_value(tf.squeeze(y_prob, -1), 1e-6, 1 - 1e-6)
    pos = y_true * tf.pow(1 - y_prob, gamma) * tf.math.log(y_prob)
    neg = (1 - y_true) * tf.pow(y_prob, gamma) * tf.math.log(1 - y_prob)
    return -tf.reduce_mean(alpha * pos + (1 - alpha) * neg)

def accuracy(y_true, y_prob):
    hits = tf.equal(y_true, tf.round(tf.squeeze(y_prob, -1)))
    return tf.reduce_mean(tf.cast(hits, tf.float32))
# %%
train_ds = tf.data.Dataset.from_tensor_slices((X_train, y_train)).shuffle(320, seed=SEED).batch(64)
test_ds = tf.data.Dataset.from_tensor_slices((X_test, y_test)).batch(96)
net = keras.Sequential([keras.Input((10,)), layers.Dense(8, activation='relu'), layers.Dense(1, activation='sigmoid')])
opt = keras.optimizers.Adam(0.03)
# %%
@tf.function
def step(xb, yb):
    with tf.GradientTape() as tape:
        loss = focal_loss(yb, net(xb, training=True))
    opt.apply_gradients(zip(tape.gradient(loss, net.trainable_weights), net.trainable_weights))
    return loss
# %%
losses, accs = [], []
for epoch in range(4):
    losses.append(np.mean([step(xb, yb) for xb, yb in train_ds]))
    accs.append(np.mean([accuracy(yb, net(xb)) for xb, yb in test_ds]))
    print(f'epoch {epoch}: loss {losses[-1]:.4f} acc {accs[-1]:.3f}')
# %% repair
train_ds = train_ds.map(lambda x, y: (x, tf.cast(y, tf.float32)))
test_ds = test_ds.map(lambda x, y: (x, tf.cast(y, tf.float32)))
@tf.function
def step(xb, yb):
    with tf.GradientTape() as tape:
        loss = focal_loss(yb, net(xb, training=True))
    opt.apply_gradients(zip(tape.gradient(loss, net.trainable_weights), net.trainable_weights))
    return loss
losses, accs = [], []
for epoch in range(4):
    losses.append(np.mean([step(xb, yb) for xb, yb in train_ds]))
    accs.append(np.mean([accuracy(yb, net(xb)) for xb, yb in test_ds]))
    print(f'epoch {epoch}: loss {losses[-1]:.4f} acc {accs[-1]:.3f}')
# %% check
assert len(losses) == len(accs) == 4 and losses[-1] < losses[0] and accs[-1] > .8
assert abs(accs[-1] - ((np.asarray(net(X_test)).ravel() > .5) == y_test).mean()) < 1e-5
assert abs(float(focal_loss(tf.constant([1., 0.]), tf.constant([[.5], [.5]]))) - np.log(2) / 8) < 1e-5
