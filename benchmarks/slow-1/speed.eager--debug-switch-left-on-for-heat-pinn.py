# cause: speed.eager
# result: curve
# %%
import numpy as np
import tensorflow as tf
import keras

keras.utils.set_random_seed(7)
tf.config.run_functions_eagerly(True)  # chasing a NaN
# %%
u = keras.Sequential([keras.Input((1,)), keras.layers.Dense(16, activation='tanh'), keras.layers.Dense(16, activation='tanh'), keras.layers.Dense(1)])
adam = keras.optimizers.Adam(5e-3)
ENDS = tf.constant([[0.0], [1.0]])

def residual(x):
    with tf.GradientTape() as outer:
        outer.watch(x)
        with tf.GradientTape() as inner:
            inner.watch(x)
            temp = u(x)
        slope = inner.gradient(temp, x)
    return outer.gradient(slope, x) + tf.sin(np.pi * x)

@tf.function
def descend():
    x = tf.random.uniform((64, 1))
    with tf.GradientTape() as tape:
        loss = tf.reduce_mean(residual(x) ** 2) + tf.reduce_mean(u(ENDS) ** 2)
    adam.apply_gradients(zip(tape.gradient(loss, u.trainable_variables), u.trainable_variables))
    return loss, tf.reduce_mean(x)
# %%
curve, centres = [], []
while len(curve) < 450:
    loss, centre = descend()
    curve.append(loss.numpy())
    centres.append(centre.numpy())
    if len(curve) % 150 == 0:
        print(len(curve), curve[-1])
# %% repair
tf.config.run_functions_eagerly(False)
curve, centres = [], []
while len(curve) < 450:
    loss, centre = descend()
    curve.append(loss.numpy())
    centres.append(centre.numpy())
    if len(curve) % 150 == 0:
        print(len(curve), curve[-1])
# %% check
assert len(curve) == len(centres) == 450 and int(adam.iterations) in (450, 900), 'needs 450 steps'
assert len(set(map(float, centres))) > 400, 'the collocation points are frozen'
assert np.median(curve[-50:]) < 0.05, 'the model did not learn'
