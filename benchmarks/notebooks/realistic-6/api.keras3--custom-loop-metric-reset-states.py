# cause: api.keras3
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
# stands in for the competition's files
_d = pd.DataFrame(rng.normal(size=(200, 5)), columns=['f0', 'f1', 'f2', 'f3', 'f4'])
_d.insert(0, 'id', range(200))
_d['target'] = _d[["f0", "f1", "f2"]].values.argmax(1)
_d[:160].to_csv('train.csv', index=False)
_d[160:].drop(columns='target').to_csv('test.csv', index=False)
# %%
train, test = pd.read_csv('train.csv'), pd.read_csv('test.csv')
FEATURES = [c for c in test.columns if c != 'id']
train.head()
# %%
X, X_test = train[FEATURES].values.astype('float32'), test[FEATURES].values.astype('float32')
y = train['target'].values
# %%
ds = tf.data.Dataset.from_tensor_slices((X, y)).shuffle(160).batch(32)
net = keras.Sequential([layers.Input((5,)), layers.Dense(16, activation='relu'), layers.Dense(3)])
opt, loss_fn = keras.optimizers.Adam(.02), keras.losses.SparseCategoricalCrossentropy(from_logits=True)
train_loss = keras.metrics.Mean()
# %%
@tf.function
def train_step(xb, yb):
    with tf.GradientTape() as tape:
        loss = loss_fn(yb, net(xb, training=True))
    opt.apply_gradients(zip(tape.gradient(loss, net.trainable_variables), net.trainable_variables))
    train_loss(loss)
# %%
curve = []
for epoch in range(3):
    train_loss.reset_states()
    for xb, yb in ds:
        train_step(xb, yb)
    curve.append(float(train_loss.result()))
net.save_weights('net_weights.h5')
# %% repair
curve = []
for epoch in range(3):
    train_loss.reset_state()
    for xb, yb in ds:
        train_step(xb, yb)
    curve.append(float(train_loss.result()))
net.save_weights('net.weights.h5')
# %% check
assert len(curve) == 3 and curve[-1] < curve[0] and float(train_loss.count) == 5
assert glob.glob('net*.h5')
