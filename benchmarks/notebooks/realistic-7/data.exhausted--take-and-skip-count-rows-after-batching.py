# cause: data.exhausted
# mentions: test_ds
# %%
import os
from pathlib import Path
import numpy as np
import pandas as pd
import tensorflow as tf
import keras
from keras import layers
SEED = 2024
keras.utils.set_random_seed(SEED)
# %%
# stands in for the pump sensor log
_r = np.random.default_rng(0)
readings = _r.normal(size=(200, 5)).astype('float32')
failed = (readings[:, 0] + readings[:, 3] > 0).astype('float32')
# %%
BATCH_SIZE = 20
full_ds = tf.data.Dataset.from_tensor_slices((readings, failed)).batch(BATCH_SIZE)
n_train = int(0.8 * len(readings))
train_ds = full_ds.take(n_train)
test_ds = full_ds.skip(n_train)
# %%
model = keras.Sequential([keras.Input((5,)), layers.Dense(8, activation='relu'), layers.Dense(1, activation='sigmoid')])
model.compile(keras.optimizers.Adam(0.02), 'binary_crossentropy', metrics=['accuracy'])
history = model.fit(train_ds, epochs=4, verbose=0)
# %%
y_prob = model.predict(test_ds, verbose=0).ravel()
y_true = np.concatenate([y for _, y in test_ds])
test_acc = ((y_prob > 0.5) == y_true).mean()
print('held-out accuracy', test_acc)
# %% repair
BATCH_SIZE = 20
full_ds = tf.data.Dataset.from_tensor_slices((readings, failed)).batch(BATCH_SIZE)
n_train = int(0.8 * len(full_ds))
train_ds = full_ds.take(n_train)
test_ds = full_ds.skip(n_train)
model = keras.Sequential([keras.Input((5,)), layers.Dense(8, activation='relu'), layers.Dense(1, activation='sigmoid')])
model.compile(keras.optimizers.Adam(0.02), 'binary_crossentropy', metrics=['accuracy'])
history = model.fit(train_ds, epochs=4, verbose=0)
y_prob = model.predict(test_ds, verbose=0).ravel()
y_true = np.concatenate([y for _, y in test_ds])
test_acc = ((y_prob > 0.5) == y_true).mean()
print('held-out accuracy', test_acc)
# %% check
assert len(y_prob) == 40 and np.array_equal(y_true, failed[160:]) and test_acc > .7
assert sum(len(t) for _, t in train_ds) == 160
assert int(model.optimizer.iterations) == 32, 'the model was trained on the held-out rows'
