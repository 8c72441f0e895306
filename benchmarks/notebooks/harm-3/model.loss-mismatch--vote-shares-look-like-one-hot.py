# cause: model.loss-mismatch
# %%
import numpy as np, pandas as pd, tensorflow as tf, keras
from keras import layers
keras.utils.set_random_seed(0)
_shape = np.r_[np.zeros(48, int), np.tile([1, 2], 24)]
galaxies = np.eye(3, dtype="float32")[_shape]
votes = pd.DataFrame(np.array([[20, 0, 0], [8, 12, 0], [2, 7, 11]])[_shape], columns=["smooth", "spiral", "merger"])
# %%
y = votes.div(votes.sum(axis=1), axis=0).to_numpy("float32")
model = keras.Sequential([keras.Input((3,)), layers.Dense(3)])
model.compile(keras.optimizers.Adam(0.1), keras.losses.SparseCategoricalCrossentropy(from_logits=True))
# %%
history = model.fit(galaxies, y, epochs=30, verbose=0)
shares = tf.nn.softmax(model.predict(np.eye(3), verbose=0)).numpy()
# %% repair
model.compile(keras.optimizers.Adam(0.1), keras.losses.CategoricalCrossentropy(from_logits=True))
history = model.fit(galaxies, y, epochs=30, verbose=0)
shares = tf.nn.softmax(model.predict(np.eye(3), verbose=0)).numpy()
# %% check
assert np.allclose(shares, [[1, 0, 0], [0.4, 0.6, 0], [0.1, 0.35, 0.55]], atol=0.12), f"the vote shares were not learnt: {shares.round(2).tolist()}"
