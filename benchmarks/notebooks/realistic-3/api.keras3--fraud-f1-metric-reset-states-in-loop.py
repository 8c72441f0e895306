# cause: api.keras3, api.misuse
# mentions: reset_state
# %%
import os, gc, glob, json, math, random, warnings
warnings.filterwarnings('ignore')
import numpy as np
import pandas as pd
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers
print(tf.__version__)
# %%
SEED = 42
keras.utils.set_random_seed(SEED)
# %%
from sklearn.datasets import make_classification
X, y = make_classification(200, 8, weights=[.8], random_state=1)
X, y = X.astype('float32'), y.astype('float32')[:, None]
# %%
train_ds = tf.data.Dataset.from_tensor_slices((X[:160], y[:160])).shuffle(160, seed=SEED).batch(40)
val_ds = tf.data.Dataset.from_tensor_slices((X[160:], y[160:])).batch(20)
# %%
class FraudNet(keras.Model):
    def __init__(self):
        super().__init__()
        self.d1, self.out = layers.Dense(12, activation='relu'), layers.Dense(1, activation='sigmoid')
    def call(self, x):
        return self.out(self.d1(x))
model, optimizer, bce = FraudNet(), keras.optimizers.Adam(.02), keras.losses.BinaryCrossentropy()
train_loss, val_loss = keras.metrics.Mean(name='loss'), keras.metrics.Mean(name='val_loss')
val_recall = keras.metrics.Recall()
# %%
@tf.function
def train_step(x, t):
    with tf.GradientTape() as tape:
        loss = bce(t, model(x, training=True))
    optimizer.apply_gradients(zip(tape.gradient(loss, model.trainable_variables), model.trainable_variables))
    train_loss(loss)
def validate():
    val_loss.reset_states()
    val_recall.reset_states()
    for x, t in val_ds:
        p = model(x)
        val_loss(bce(t, p)); val_recall(t, p)
    return float(val_loss.result()), float(val_recall.result())
# %%
EPOCHS = 3
rows = []
# %%
for epoch in range(EPOCHS):
    train_loss.reset_states()
    for x, t in train_ds:
        train_step(x, t)
    rows.append((epoch, float(train_loss.result()), *validate()))
report = pd.DataFrame(rows, columns=['epoch', 'loss', 'val_loss', 'val_recall'])
# %% repair
@tf.function
def train_step(x, t):
    with tf.GradientTape() as tape:
        loss = bce(t, model(x, training=True))
    optimizer.apply_gradients(zip(tape.gradient(loss, model.trainable_variables), model.trainable_variables))
    train_loss(loss)
def validate():
    val_loss.reset_state()
    val_recall.reset_state()
    for x, t in val_ds:
        p = model(x)
        val_loss(bce(t, p)); val_recall(t, p)
    return float(val_loss.result()), float(val_recall.result())
for epoch in range(EPOCHS):
    train_loss.reset_state()
    for x, t in train_ds:
        train_step(x, t)
    rows.append((epoch, float(train_loss.result()), *validate()))
report = pd.DataFrame(rows, columns=['epoch', 'loss', 'val_loss', 'val_recall'])
# %% check
assert list(report.epoch) == [0, 1, 2] and float(train_loss.count) == 4
assert abs(report.val_loss.iloc[-1] - float(bce(y[160:], model(X[160:])))) < 1e-4
