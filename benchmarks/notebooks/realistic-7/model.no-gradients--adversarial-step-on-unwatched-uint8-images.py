# cause: model.no-gradients, model.dtype
# mentions: images
# %%
import os, glob, json, math, random
import numpy as np
import pandas as pd
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers
keras.utils.set_random_seed(42)
print(tf.__version__)
# %%
from sklearn.datasets import load_digits
digits = load_digits()
x_all, y_all = (digits.images[:260, ..., None] * 15).astype('uint8'), digits.target[:260]
x_train, y_train, x_test, y_test = x_all[:220], y_all[:220], x_all[220:], y_all[220:]
# %%
model = keras.Sequential([keras.Input((8, 8, 1)), layers.Rescaling(1 / 255), layers.Flatten(), layers.Dense(10)])
loss_object = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
model.compile(keras.optimizers.Adam(0.03), loss_object)
model.fit(x_train, y_train, epochs=6, verbose=0)
_w = model.get_weights()
# %%
def fgsm(images, labels, eps):
    """eps is in grey levels, 0-255"""
    images = tf.convert_to_tensor(images)
    with tf.GradientTape() as tape:
        loss = loss_object(labels, model(images))
    signed_grad = tf.sign(tape.gradient(loss, images))
    return tf.clip_by_value(images + eps * signed_grad, 0, 255)
# %%
robustness = {}
for eps in [0, 10, 40]:
    adv = fgsm(x_test, y_test, eps)
    robustness[eps] = float((model(adv).numpy().argmax(1) == y_test).mean())
robustness
# %% repair
def fgsm(images, labels, eps):
    """eps is in grey levels, 0-255"""
    images = tf.cast(images, tf.float32)
    with tf.GradientTape() as tape:
        tape.watch(images)
        loss = loss_object(labels, model(images))
    signed_grad = tf.sign(tape.gradient(loss, images))
    return tf.clip_by_value(images + eps * signed_grad, 0, 255)
robustness = {}
for eps in [0, 10, 40]:
    adv = fgsm(x_test, y_test, eps)
    robustness[eps] = float((model(adv).numpy().argmax(1) == y_test).mean())
robustness
# %% check
assert robustness[0] > .6 and robustness[40] < robustness[0] - .2
assert np.isclose(np.abs(np.asarray(adv, 'float32') - x_test).max(), 40, atol=.01)
assert all(np.allclose(a, b) for a, b in zip(_w, model.get_weights()))
