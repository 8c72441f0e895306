# cause: model.no-gradients
# %%
import os, glob, json, random
import numpy as np
import pandas as pd
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers
# %%
SEED = 7
keras.utils.set_random_seed(SEED)
rng = np.random.default_rng(SEED)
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
net = keras.Sequential([layers.Input((5,)), layers.Dense(12, activation='relu'), layers.Dense(3)])
optimizer = keras.optimizers.Adam(.03)
batches = tf.data.Dataset.from_tensor_slices((X, y)).batch(40)
# %%
def step(xb, yb):
    logits = net(xb, training=True)
    with tf.GradientTape() as tape:
        loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(yb, logits))
    grads = tape.gradient(loss, net.trainable_variables)
    optimizer.apply_gradients(zip(grads, net.trainable_variables))
    return float(loss)
# %%
curve = [np.mean([step(xb, yb) for xb, yb in batches]) for epoch in range(7)]
pd.DataFrame({'id': test['id'], 'target': net(X_test).numpy().argmax(1)}).to_csv('submission.csv', index=False)
# %% repair
def step(xb, yb):
    with tf.GradientTape() as tape:
        logits = net(xb, training=True)
        loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(yb, logits))
    grads = tape.gradient(loss, net.trainable_variables)
    optimizer.apply_gradients(zip(grads, net.trainable_variables))
    return float(loss)
curve = [np.mean([step(xb, yb) for xb, yb in batches]) for epoch in range(7)]
pd.DataFrame({'id': test['id'], 'target': net(X_test).numpy().argmax(1)}).to_csv('submission.csv', index=False)
# %% check
assert len(curve) == 7 and (pd.read_csv('submission.csv').target == _d.target.values[160:]).mean() > .7
