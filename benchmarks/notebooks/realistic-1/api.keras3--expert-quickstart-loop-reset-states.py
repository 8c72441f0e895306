# cause: api.keras3
# mentions: reset_state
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
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
data = load_digits()
X = (data.images[:400, :, :, None] / 16).astype('float32')
y = data.target[:400]
X_train, X_val, y_train, y_val = train_test_split(X, y, test_size=80, stratify=y, random_state=1)
print('train', X_train.shape, 'val', X_val.shape)
# %%
train_ds = tf.data.Dataset.from_tensor_slices((X_train, y_train)).shuffle(320, seed=SEED).batch(40)
val_ds = tf.data.Dataset.from_tensor_slices((X_val, y_val)).batch(40)
# %%
class MyModel(keras.Model):
    def __init__(self):
        super(MyModel, self).__init__()
        self.flatten = layers.Flatten()
        self.d1 = layers.Dense(32, activation='relu')
        self.d2 = layers.Dense(10)
    def call(self, x):
        return self.d2(self.d1(self.flatten(x)))

model = MyModel()
loss_object = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
optimizer = keras.optimizers.Adam(0.01)
train_loss = keras.metrics.Mean(name='train_loss')
val_accuracy = keras.metrics.SparseCategoricalAccuracy(name='val_accuracy')
# %%
@tf.function
def train_step(images, labels):
    with tf.GradientTape() as tape:
        loss = loss_object(labels, model(images))
    optimizer.apply_gradients(zip(tape.gradient(loss, model.trainable_variables), model.trainable_variables))
    train_loss(loss)

def validate():
    val_accuracy.reset_states()
    for images, labels in val_ds:
        val_accuracy(labels, model(images))
    return float(val_accuracy.result())
# %%
EPOCHS = 3
log = []
for epoch in range(EPOCHS):
    for images, labels in train_ds:
        train_step(images, labels)
    log.append({'epoch': epoch + 1, 'loss': float(train_loss.result()), 'val_acc': validate()})
    print(log[-1])
    train_loss.reset_states()
# %% repair
@tf.function
def train_step(images, labels):
    with tf.GradientTape() as tape:
        loss = loss_object(labels, model(images))
    optimizer.apply_gradients(zip(tape.gradient(loss, model.trainable_variables), model.trainable_variables))
    train_loss(loss)

def validate():
    val_accuracy.reset_state()
    for images, labels in val_ds:
        val_accuracy(labels, model(images))
    return float(val_accuracy.result())
EPOCHS = 3
log = []
for epoch in range(EPOCHS):
    for images, labels in train_ds:
        train_step(images, labels)
    log.append({'epoch': epoch + 1, 'loss': float(train_loss.result()), 'val_acc': validate()})
    print(log[-1])
    train_loss.reset_state()
# %% check
assert [r['epoch'] for r in log] == [1, 2, 3] and log[-1]['loss'] < log[0]['loss']
assert abs(log[-1]['val_acc'] - (np.argmax(model(X_val), 1) == y_val).mean()) < 1e-5
assert float(train_loss.result()) == 0
