# cause: api.keras3, api.misuse
# %%
import numpy as np, keras
from keras import layers
keras.utils.set_random_seed(0)
rng = np.random.default_rng(0)
X = rng.normal(size=(64, 4)).astype("float32"); y = (X[:, 0] > 0).astype("float32")
# %%
rate = 0.05
base = keras.Sequential([keras.Input((4,)), layers.Dense(8, activation="tanh")], name="base")
base.trainable = False
model = keras.Sequential([keras.Input((4,)), base, layers.Dense(1, activation="sigmoid")])
model.compile(keras.optimizers.Adam(rate), "binary_crossentropy")
warm_up = model.fit(X, y, epochs=10, verbose=0)
# %%
# fine-tune everything, ten times more gently
base.trainable = True
rate /= 10
model.compile(keras.optimizers.Adam(lr=rate), "binary_crossentropy")
fine = model.fit(X, y, epochs=3, verbose=0)
# %% repair
model.compile(keras.optimizers.Adam(learning_rate=rate), "binary_crossentropy")
fine = model.fit(X, y, epochs=3, verbose=0)
# %% check
_used = float(model.optimizer.learning_rate.numpy())
assert np.isclose(_used, 0.005) and np.isclose(rate, 0.005), f"fine-tuned at {_used:.2g}, and rate is {rate:.2g}"
assert len(model.trainable_weights) == 4 and len(fine.history["loss"]) == 3
assert fine.history["loss"][0] < warm_up.history["loss"][-1] + 0.05, "the warm-up was lost"
