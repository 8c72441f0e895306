# cause: model.dtype
# mentions: int64, float32
# %%
# stands in for the attached data set
import os
import numpy as np
import pandas as pd
_g = np.random.default_rng(9)
_b = pd.DataFrame({'month': _g.integers(1, 13, 280), 'weekday': _g.integers(0, 7, 280), 'station': _g.integers(1, 9, 280), 'temp': _g.normal(15, 7, 280).round(1), 'wind': _g.gamma(2, 4, 280).round(1)})
_b['rentals'] = _g.poisson(np.exp(1.8 + .05 * _b.temp - .02 * _b.wind))
_b.to_csv('bike_rentals.csv', index=False)
# %%
import tensorflow as tf
from sklearn.preprocessing import StandardScaler
tf.keras.utils.set_random_seed(10)
QUANTILES = [0.1, 0.5, 0.9]
N_EPOCHS = 4
# %%
rides = pd.read_csv('bike_rentals.csv')
rides.rentals.quantile(QUANTILES)
# %%
features = StandardScaler().fit_transform(rides[['temp', 'wind', 'weekday']]).astype('float32')
counts = rides[['rentals']].values
batches = tf.data.Dataset.from_tensor_slices((features, counts)).shuffle(280, seed=0).batch(40)
# %%
def pinball(y_true, y_pred):
    q = tf.constant(np.array([QUANTILES]))
    error = y_true - y_pred
    return tf.reduce_mean(tf.maximum(q * error, (q - 1) * error))
# %%
net = tf.keras.Sequential([
    tf.keras.Input((3,)),
    tf.keras.layers.Dense(16, activation='relu'),
    tf.keras.layers.Dense(len(QUANTILES)),
])
opt = tf.keras.optimizers.Adam(0.05)
# %%
@tf.function
def step(x, y):
    with tf.GradientTape() as tape:
        loss = pinball(y, net(x, training=True))
    opt.apply_gradients(zip(tape.gradient(loss, net.trainable_weights), net.trainable_weights))
    return loss
# %%
curve = []
for epoch in range(N_EPOCHS):
    curve.append(np.mean([step(x, y).numpy() for x, y in batches]))
    print(f'epoch {epoch}: {curve[-1]:.3f}')
bands = pd.DataFrame(net.predict(features, verbose=0), columns=['low', 'median', 'high'])
# %% repair
def pinball(y_true, y_pred):
    q = tf.constant([QUANTILES])
    error = tf.cast(y_true, y_pred.dtype) - y_pred
    return tf.reduce_mean(tf.maximum(q * error, (q - 1) * error))
@tf.function
def step(x, y):
    with tf.GradientTape() as tape:
        loss = pinball(y, net(x, training=True))
    opt.apply_gradients(zip(tape.gradient(loss, net.trainable_weights), net.trainable_weights))
    return loss
curve = []
for epoch in range(N_EPOCHS):
    curve.append(np.mean([step(x, y).numpy() for x, y in batches]))
    print(f'epoch {epoch}: {curve[-1]:.3f}')
bands = pd.DataFrame(net.predict(features, verbose=0), columns=['low', 'median', 'high'])
# %% check
assert len(curve) == 4 and curve[-1] < .7 * curve[0] and int(opt.iterations) == 28
assert bands.shape == (280, 3) and bands.low.mean() < bands.high.mean()
