# cause: model.no-gradients
# mentions: predict
# %%
# stands in for the attached data set
import os
import numpy as np
import pandas as pd
_g = np.random.default_rng(9)
_proto = _g.random((4, 12, 12)) > .6
_y = _g.permutation(np.arange(240) % 4)
_x = (_proto[_y] * 180 + _g.integers(0, 70, (240, 12, 12))).astype('uint8')
np.savez('glyphs.npz', x_train=_x[:192], y_train=_y[:192], x_test=_x[192:], y_test=_y[192:])
# %%
import tensorflow as tf
from tensorflow import keras
keras.utils.set_random_seed(2)
TEMPERATURE = 3.0
ALPHA = 0.3
# %%
d = np.load('glyphs.npz')
x_train, x_test = d['x_train'].reshape(-1, 144).astype('float32') / 255, d['x_test'].reshape(-1, 144).astype('float32') / 255
y_train, y_test = d['y_train'], d['y_test']
loader = tf.data.Dataset.from_tensor_slices((x_train, y_train)).batch(48)
# %%
def mlp(width, name):
    return keras.Sequential([keras.Input((144,)), keras.layers.Dense(width, activation='tanh'), keras.layers.Dense(4)], name=name)

hard_loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
soft_loss = keras.losses.KLDivergence()
teacher = mlp(32, 'teacher')
teacher.compile(keras.optimizers.Adam(0.01), hard_loss, metrics=['accuracy'])
teacher.fit(x_train, y_train, epochs=3, verbose=0)
_w = teacher.get_weights()[0].copy()
# %%
student = mlp(6, 'student')
optimizer = keras.optimizers.Adam(0.02)
# %%
def distill_step(x, y):
    teacher_logits = teacher.predict(x, verbose=0)
    with tf.GradientTape() as tape:
        student_logits = student.predict(x, verbose=0)
        soft = soft_loss(tf.nn.softmax(teacher_logits / TEMPERATURE), tf.nn.softmax(student_logits / TEMPERATURE))
        loss = ALPHA * hard_loss(y, student_logits) + (1 - ALPHA) * soft * TEMPERATURE ** 2
    gradients = tape.gradient(loss, student.trainable_variables)
    optimizer.apply_gradients(zip(gradients, student.trainable_variables))
    return float(loss)
# %%
epoch_losses = []
for epoch in range(3):
    epoch_losses.append(np.mean([distill_step(x, y) for x, y in loader]))
    print(epoch, round(epoch_losses[-1], 3))
student_acc = np.mean(np.argmax(student(x_test), axis=1) == y_test)
# %% repair
def distill_step(x, y):
    teacher_logits = teacher.predict(x, verbose=0)
    with tf.GradientTape() as tape:
        student_logits = student(x, training=True)
        soft = soft_loss(tf.nn.softmax(teacher_logits / TEMPERATURE), tf.nn.softmax(student_logits / TEMPERATURE))
        loss = ALPHA * hard_loss(y, student_logits) + (1 - ALPHA) * soft * TEMPERATURE ** 2
    gradients = tape.gradient(loss, student.trainable_variables)
    optimizer.apply_gradients(zip(gradients, student.trainable_variables))
    return float(loss)
epoch_losses = []
for epoch in range(3):
    epoch_losses.append(np.mean([distill_step(x, y) for x, y in loader]))
    print(epoch, round(epoch_losses[-1], 3))
student_acc = np.mean(np.argmax(student(x_test), axis=1) == y_test)
# %% check
assert len(epoch_losses) == 3 and epoch_losses[-1] < epoch_losses[0] and student_acc > .7
assert np.array_equal(_w, teacher.get_weights()[0]), 'the teacher changed'
