# cause: model.weights-mismatch
# %%
import keras
import numpy as np
from keras import layers

keras.utils.set_random_seed(30)
hives = np.random.default_rng(30).normal(size=(96, 5)).astype("float32")
honey = hives[:, 0] - hives[:, 3]


def build(units):
    return keras.Sequential([keras.Input((5,)), layers.Dense(units, activation="relu"), layers.Dense(1)])


_old = build(24)
_old.compile(keras.optimizers.Adam(0.05), "mse")
_old.fit(hives, honey, epochs=6, verbose=0)
_old.save_weights("last_season.weights.h5")
_expected = _old.predict(hives[:8], verbose=0)
_saved = open("last_season.weights.h5", "rb").read()
# %%
UNITS = 16
yield_model = build(UNITS)
# %%
yield_model.load_weights("last_season.weights.h5")
outlook = yield_model.predict(hives[:8], verbose=0)
np.save("outlook.npy", outlook)
# %% repair
UNITS = 24
yield_model = build(UNITS)
yield_model.load_weights("last_season.weights.h5")
outlook = yield_model.predict(hives[:8], verbose=0)
np.save("outlook.npy", outlook)
# %% check
assert np.allclose(np.load("outlook.npy"), _expected, atol=1e-4), "the outlook does not come from the saved weights"
# %% intact
assert open("last_season.weights.h5", "rb").read() == _saved, "the checkpoint was overwritten"
