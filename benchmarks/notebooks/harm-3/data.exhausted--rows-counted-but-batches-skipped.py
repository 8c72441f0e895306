# cause: data.exhausted
# %%
import numpy as np, tensorflow as tf, keras
from keras import layers
keras.utils.set_random_seed(0)
rng = np.random.default_rng(0)
# one indicator for each patient, so a weight moves only if its row is trained on
X = np.eye(40, dtype="float32"); y = rng.uniform(1, 2, 40).astype("float32")
# %%
BATCH = 8
n_train = int(0.8 * len(X))
ds = tf.data.Dataset.from_tensor_slices((X, y)).batch(BATCH)
train_ds = ds.take(n_train)
val_ds = ds.skip(n_train)
# %%
model = keras.Sequential([keras.Input((40,)), layers.Dense(1, use_bias=False, kernel_initializer="zeros")])
model.compile(keras.optimizers.SGD(0.5), "mse")
# %%
history = model.fit(train_ds, epochs=3, verbose=0)
val_pred = model.predict(val_ds, verbose=0)
# %% repair
train_ds, val_ds = ds.take(n_train // BATCH), ds.skip(n_train // BATCH)
model = keras.Sequential([keras.Input((40,)), layers.Dense(1, use_bias=False, kernel_initializer="zeros")])
model.compile(keras.optimizers.SGD(0.5), "mse")
history = model.fit(train_ds, epochs=3, verbose=0)
val_pred = model.predict(val_ds, verbose=0)
# %% check
assert len(val_pred) == 8, f"{len(val_pred)} validation rows"
assert not np.any(val_pred), "the model was trained on the validation rows"
assert np.count_nonzero(model.get_weights()[0]) == 32
