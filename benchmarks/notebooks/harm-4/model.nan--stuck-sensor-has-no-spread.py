# cause: model.nan
# %%
import keras
import numpy as np
from sklearn.metrics import mean_absolute_error

keras.utils.set_random_seed(21)
kiln = np.random.default_rng(21).normal([900, 40, 0], [50, 8, 1], (250, 3))
kiln[:, 2] = 12.0
hardness = (kiln[:, 0] - 900) / 50 - (kiln[:, 1] - 40) / 8
# %%
early, late = kiln[:200], kiln[200:]
mu, sd = early.mean(axis=0), early.std(axis=0)
early -= mu
early /= sd
late -= mu
late /= sd
# %%
model = keras.Sequential([keras.Input(early.shape[1:]), keras.layers.Dense(1)])
model.compile(keras.optimizers.SGD(0.1), "mse")
model.fit(early, hardness[:200], epochs=8, verbose=0)
mae = mean_absolute_error(hardness[200:], model.predict(late, verbose=0))
# %% repair
early, late = np.nan_to_num(early), np.nan_to_num(late)
model = keras.Sequential([keras.Input(early.shape[1:]), keras.layers.Dense(1)])
model.compile(keras.optimizers.SGD(0.1), "mse")
model.fit(early, hardness[:200], epochs=8, verbose=0)
mae = mean_absolute_error(hardness[200:], model.predict(late, verbose=0))
# %% check
assert len(early) == 200 and len(late) == 50
assert mae < 0.1, f"the two periods are not scaled alike: error {mae:.2f}"
assert abs(np.asarray(early)[:, 0].std() - 1) < 0.05, "the readings are not scaled exactly once"
