# cause: api.keras3, api.misuse
# mentions: reset_state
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
from sklearn.datasets import load_digits
digits = load_digits()
x_train, x_test, y_train, y_test = train_test_split(digits.images[:400], digits.target[:400], test_size=80, random_state=1)
x_train, x_test = x_train.astype('float32') / 16, x_test.astype('float32') / 16
print(x_train.shape, y_train.shape)
# %%
train_ds = tf.data.Dataset.from_tensor_slices((x_train, y_train)).shuffle(320).batch(32)
class MLP(keras.Model):
    def __init__(self):
        super().__init__()
        self.flat, self.d1, self.d2 = layers.Flatten(), layers.Dense(16, activation='relu'), layers.Dense(10)
    def call(self, x):
        return self.d2(self.d1(self.flat(x)))
model = MLP()
loss_object = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
optimizer = keras.optimizers.Adam(.01)
train_loss = keras.metrics.Mean(name='train_loss')
# %%
@tf.function
def train_step(images, labels):
    with tf.GradientTape() as tape:
        loss = loss_object(labels, model(images, training=True))
    optimizer.apply_gradients(zip(tape.gradient(loss, model.trainable_variables), model.trainable_variables))
    train_loss(loss)
# %%
losses = []
for epoch in range(3):
    train_loss.reset_states()
    for images, labels in train_ds:
        train_step(images, labels)
    losses.append(float(train_loss.result()))
model.save_weights('./mlp_final')
# %% repair
losses = []
for epoch in range(3):
    train_loss.reset_state()
    for images, labels in train_ds:
        train_step(images, labels)
    losses.append(float(train_loss.result()))
model.save_weights('./mlp_final.weights.h5')
# %% check
assert len(losses) == 3 and losses[2] < losses[0] and int(train_loss.count) == 10 and glob.glob('mlp_final*')
