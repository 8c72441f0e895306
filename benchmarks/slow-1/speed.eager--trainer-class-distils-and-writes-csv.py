# cause: speed.eager
# result: report
# %%
import csv
import numpy as np
import tensorflow as tf
import keras
from keras import layers

keras.utils.set_random_seed(6)
X = np.random.normal(size=(1600, 20)).astype('float32')
batches = tf.data.Dataset.from_tensor_slices(X).shuffle(1600).batch(32)

def mlp(*widths):
    return keras.Sequential([keras.Input((20,))] + [layers.Dense(w, activation='tanh') for w in widths] + [layers.Dense(5)])
# %%
class Distiller:
    def __init__(self, teacher, student, temperature=2.0):
        self.teacher, self.student, self.temperature = teacher, student, temperature
        self.opt = keras.optimizers.Adam(3e-3)
        self.seen = 0

    def step(self, x):
        soft = tf.nn.softmax(self.teacher(x) / self.temperature)
        with tf.GradientTape() as tape:
            guess = tf.nn.softmax(self.student(x, training=True) / self.temperature)
            loss = tf.reduce_mean(keras.losses.kl_divergence(soft, guess))
        weights = self.student.trainable_variables
        self.opt.apply_gradients(zip(tape.gradient(loss, weights), weights))
        self.seen += x.shape[0]
        return loss

    def run(self, data, epochs, log_path):
        means = []
        with open(log_path, 'w', newline='') as f:
            log = csv.writer(f)
            for epoch in range(epochs):
                losses = [float(self.step(x)) for x in data]
                means.append(np.mean(losses))
                log.writerow([epoch, self.seen, means[-1]])
        return means

distiller = Distiller(mlp(64, 64), mlp(16, 16))
# %%
report = distiller.run(batches, epochs=10, log_path='distil.csv')
print(f'{distiller.seen} examples, KL {report[-1]:.5f}')
# %% repair
@tf.function
def update(x, d=distiller):
    soft = tf.nn.softmax(d.teacher(x) / d.temperature)
    with tf.GradientTape() as tape:
        guess = tf.nn.softmax(d.student(x, training=True) / d.temperature)
        loss = tf.reduce_mean(keras.losses.kl_divergence(soft, guess))
    weights = d.student.trainable_variables
    d.opt.apply_gradients(zip(tape.gradient(loss, weights), weights))
    return loss

def step(x):
    distiller.seen += x.shape[0]
    return update(x)

distiller.step = step
report = distiller.run(batches, epochs=10, log_path='distil.csv')
print(f'{distiller.seen} examples, KL {report[-1]:.5f}')
# %% check
assert len(report) == 10 and int(distiller.opt.iterations) in (500, 1000), 'needs 10 epochs of 50 steps'
_log = np.loadtxt('distil.csv', delimiter=',')
assert _log.shape == (10, 3) and np.allclose(_log[:, 2], report), 'the log was not written again'
assert (np.diff(_log[:, 1]) == 1600).all() and distiller.seen in (16000, 32000), 'the examples are no longer counted'
assert len(set(map(float, report))) == 10 and report[-1] < 0.01, 'the student did not learn'
