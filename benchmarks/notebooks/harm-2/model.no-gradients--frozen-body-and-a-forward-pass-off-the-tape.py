# cause: model.no-gradients
# %%
import numpy as np
import tensorflow as tf
from tensorflow import keras

keras.utils.set_random_seed(0)
vibration = tf.constant(np.random.normal(size=(64, 2)), tf.float32)
wear = vibration @ tf.constant([[2.0], [-1.0]])
FACTORY = np.array([[1.0, 0.2], [-0.2, 1.0]], "float32")
# %%
body, head = keras.layers.Dense(2, use_bias=False), keras.layers.Dense(1)
blade = keras.Sequential([keras.Input((2,)), body, head])
body.set_weights([FACTORY])
body.trainable = False
descent = keras.optimizers.SGD(0.2)
# %%
for step in range(30):
    guess = blade(vibration, training=True)
    with tf.GradientTape() as tape:
        miss = tf.reduce_mean(tf.square(guess - wear))
    descent.apply_gradients(zip(tape.gradient(miss, blade.trainable_weights), blade.trainable_weights))
# %% repair
for step in range(30):
    with tf.GradientTape() as tape:
        guess = blade(vibration, training=True)
        miss = tf.reduce_mean(tf.square(guess - wear))
    descent.apply_gradients(zip(tape.gradient(miss, blade.trainable_weights), blade.trainable_weights))
# %% check
assert float(tf.reduce_mean(tf.square(blade(vibration) - wear))) < 0.01, "the loop ran, but nothing was learnt"
assert np.array_equal(blade.get_weights()[0], FACTORY), "the frozen body was trained or rebuilt"
