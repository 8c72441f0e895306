# cause: model.nan
# %%
import os, glob, json
import numpy as np
import pandas as pd
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers
keras.utils.set_random_seed(42)
print(tf.__version__)
# %%
# stands in for the competition's input folder
os.makedirs('input', exist_ok=True)
_r = np.random.default_rng(1)
_z = _r.normal(size=(300, 4))
_d = pd.DataFrame(_z, columns=['pressure', 'flow', 'valve', 'rpm'])
_d.insert(0, 'id', range(300))
_d['valve'] = 1.
_d['wear'] = _z[:, 0] - _z[:, 3]
_d[:240].to_csv('input/train.csv', index=False)
_d[240:].iloc[:, :-1].to_csv('input/test.csv', index=False)
_truth = _d.iloc[240:, -1].values
# %%
train = pd.read_csv('input/train.csv')
test = pd.read_csv('input/test.csv')
print(train.shape, test.shape)
train.head()
# %%
COLUMNS = ['pressure', 'flow', 'valve', 'rpm']
mu, sigma = train[COLUMNS].mean(), train[COLUMNS].std()
X, X_test = ((train[COLUMNS] - mu) / sigma).values.astype('float32'), ((test[COLUMNS] - mu) / sigma).values.astype('float32')
ds = tf.data.Dataset.from_tensor_slices((X, train[['wear']].values.astype('float32'))).batch(24)
# %%
model = keras.Sequential([layers.Dense(1)])
opt = keras.optimizers.SGD(.1)
# %%
for epoch in range(3):
    for xb, yb in ds:
        with tf.GradientTape() as tape:
            loss = tf.debugging.check_numerics(tf.reduce_mean((model(xb) - yb) ** 2), 'training loss')
        opt.apply_gradients(zip(tape.gradient(loss, model.trainable_weights), model.trainable_weights))
pd.DataFrame({'id': test.id, 'wear': model(X_test).numpy()[:, 0]}).to_csv('submission.csv', index=False)
# %% repair
sigma = sigma.replace(0, 1)
X, X_test = ((train[COLUMNS] - mu) / sigma).values.astype('float32'), ((test[COLUMNS] - mu) / sigma).values.astype('float32')
ds = tf.data.Dataset.from_tensor_slices((X, train[['wear']].values.astype('float32'))).batch(24)
for epoch in range(3):
    for xb, yb in ds:
        with tf.GradientTape() as tape:
            loss = tf.debugging.check_numerics(tf.reduce_mean((model(xb) - yb) ** 2), 'training loss')
        opt.apply_gradients(zip(tape.gradient(loss, model.trainable_weights), model.trainable_weights))
pd.DataFrame({'id': test.id, 'wear': model(X_test).numpy()[:, 0]}).to_csv('submission.csv', index=False)
# %% check
assert np.abs(pd.read_csv('submission.csv').wear.values - _truth).mean() < .1
