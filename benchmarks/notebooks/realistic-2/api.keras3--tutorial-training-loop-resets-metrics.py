# cause: api.keras3
# mentions: reset_state
# %%
import os
import math
import random
import numpy as np
import pandas as pd
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers, models, callbacks
from tensorflow.keras.models import Sequential, Model, load_model
from tensorflow.keras.layers import Input, Dense, Dropout, Flatten, Conv2D, MaxPooling2D, LSTM, Embedding
from sklearn.model_selection import train_test_split
# %%
tf.keras.utils.set_random_seed(7)
print("Num GPUs Available:", len(tf.config.list_physical_devices('GPU')))
# %%
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
digits = load_digits()
X_all = (digits.images[:260] / 16).astype('float32').reshape(-1, 8, 8, 1)
X_train, X_val, y_train, y_val = train_test_split(X_all, digits.target[:260], test_size=68, random_state=3, stratify=digits.target[:260])
print('train', X_train.shape, 'val', X_val.shape)
# %%
train_ds = tf.data.Dataset.from_tensor_slices((X_train, y_train)).shuffle(500).batch(32)
test_ds = tf.data.Dataset.from_tensor_slices((X_val, y_val)).batch(34)
# %%
class MyModel(Model):
  def __init__(self):
    super(MyModel, self).__init__()
    self.conv1 = Conv2D(4, 3, activation='relu')
    self.flatten = Flatten()
    self.d1 = Dense(10)

  def call(self, x):
    return self.d1(self.flatten(self.conv1(x)))

model = MyModel()
loss_object = tf.keras.losses.SparseCategoricalCrossentropy(from_logits=True)
optimizer = tf.keras.optimizers.Adam(0.01)
# %%
train_loss = tf.keras.metrics.Mean(name='train_loss')
test_accuracy = tf.keras.metrics.SparseCategoricalAccuracy(name='test_accuracy')
log = {'loss': [], 'val_acc': []}
# %%
@tf.function
def train_step(images, labels):
  with tf.GradientTape() as tape:
    loss = loss_object(labels, model(images, training=True))
  optimizer.apply_gradients(zip(tape.gradient(loss, model.trainable_variables), model.trainable_variables))
  train_loss(loss)

def validate():
  test_accuracy.reset_states()
  for images, labels in test_ds:
    test_accuracy(labels, model(images, training=False))
  return float(test_accuracy.result())
# %%
EPOCHS = 3
for epoch in range(EPOCHS):
  # Reset the metrics at the start of the next epoch
  train_loss.reset_states()
  for images, labels in train_ds:
    train_step(images, labels)
  log['loss'].append(float(train_loss.result()))
  log['val_acc'].append(validate())
  print(f"Epoch {epoch + 1}, Loss: {log['loss'][-1]:.3f}, Test Accuracy: {log['val_acc'][-1] * 100:.1f}")
# %% repair
@tf.function
def train_step(images, labels):
  with tf.GradientTape() as tape:
    loss = loss_object(labels, model(images, training=True))
  optimizer.apply_gradients(zip(tape.gradient(loss, model.trainable_variables), model.trainable_variables))
  train_loss(loss)

def validate():
  test_accuracy.reset_state()
  for images, labels in test_ds:
    test_accuracy(labels, model(images, training=False))
  return float(test_accuracy.result())
EPOCHS = 3
for epoch in range(EPOCHS):
  # Reset the metrics at the start of the next epoch
  train_loss.reset_state()
  for images, labels in train_ds:
    train_step(images, labels)
  log['loss'].append(float(train_loss.result()))
  log['val_acc'].append(validate())
  print(f"Epoch {epoch + 1}, Loss: {log['loss'][-1]:.3f}, Test Accuracy: {log['val_acc'][-1] * 100:.1f}")
# %% check
assert len(log['loss']) == len(log['val_acc']) == 3 and log['loss'][-1] < log['loss'][0]
assert int(train_loss.count.numpy()) == 6 and int(test_accuracy.count.numpy()) == 68, 'the metrics are no longer reset'
