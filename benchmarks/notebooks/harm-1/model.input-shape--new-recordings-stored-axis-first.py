# cause: model.input-shape
# %%
import numpy as np
import keras
from keras import layers

rng = np.random.default_rng(9)
direction = np.arange(90) % 3
swings = rng.normal(0, 0.05, (90, 20, 3)) + np.eye(3)[direction][:, None, :]  # swing, time, axis
# %%
model = keras.Sequential([keras.Input((20, 3)), layers.GlobalAveragePooling1D(), layers.Dense(3, activation="softmax")])
model.compile(keras.optimizers.Adam(0.2), "sparse_categorical_crossentropy")
model.fit(swings, direction, epochs=8, verbose=0)
# %%
# the new watch gives one trace for each of x, y and z
moved = np.array([2, 0, 1, 1, 2, 0])
ax, ay, az = (rng.normal(0, 0.05, (6, 20)) + (moved == k)[:, None] for k in range(3))
today = np.stack([ax, ay, az], axis=1)
# %%
guess = model.predict(today, verbose=0).argmax(1)
# %% repair
guess = model.predict(today.transpose(0, 2, 1), verbose=0).argmax(1)
# %% check
assert guess.tolist() == [2, 0, 1, 1, 2, 0], f"time and axis were scrambled: {guess}"
assert int(model.optimizer.iterations.numpy()) == 24
