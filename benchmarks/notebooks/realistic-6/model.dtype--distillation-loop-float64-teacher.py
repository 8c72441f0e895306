# cause: model.dtype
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
_d['target'] = (_d.f0 + _d.f1 > 0).astype(int)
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
from sklearn.linear_model import LogisticRegression
soft = LogisticRegression().fit(X.astype(float), y).predict_proba(X.astype(float))[:, 1:]
ds = tf.data.Dataset.from_tensor_slices((X, soft)).batch(32)
# %%
student = keras.Sequential([layers.Input((5,)), layers.Dense(1, activation='sigmoid')])
opt = keras.optimizers.Adam(.1)
# %%
losses = []
for epoch in range(6):
    for xb, tb in ds:
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(tf.square(student(xb, training=True) - tb))
        opt.apply_gradients(zip(tape.gradient(loss, student.trainable_weights), student.trainable_weights))
    losses.append(float(loss))
pd.DataFrame({'id': test['id'], 'target': student(X_test).numpy().ravel()}).to_csv('submission.csv', index=False)
# %% repair
losses = []
for epoch in range(6):
    for xb, tb in ds:
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(tf.square(student(xb, training=True) - tf.cast(tb, tf.float32)))
        opt.apply_gradients(zip(tape.gradient(loss, student.trainable_weights), student.trainable_weights))
    losses.append(float(loss))
pd.DataFrame({'id': test['id'], 'target': student(X_test).numpy().ravel()}).to_csv('submission.csv', index=False)
# %% check
assert len(losses) == 6 and np.mean((student(X).numpy() - soft) ** 2) < .06 and os.path.exists('submission.csv')
