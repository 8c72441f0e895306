# cause: data.length-mismatch
# %%
import numpy as np
import pandas as pd
from tensorflow import keras

gen = np.random.default_rng(11)
flats = pd.DataFrame({"area": gen.normal(size=160), "floor": gen.normal(size=160)})
flats["rent"] = 3 * flats["area"] + 1
flats.loc[[2, 9, 31, 77, 120], "floor"] = np.nan
# %%
features = flats[["area", "floor"]].dropna()
rent = flats["rent"]
# %%
reg = keras.Sequential([keras.Input((2,)), keras.layers.Dense(1)])
reg.compile(keras.optimizers.SGD(0.1), "mse")
# %%
hist = reg.fit(features, rent, epochs=8, batch_size=16, verbose=0)
# %% repair
hist = reg.fit(features, rent.loc[features.index], epochs=8, batch_size=16, verbose=0)
# %% check
_got = reg.predict(np.array([[-1.0, 0], [1, 0]]), verbose=0).ravel()
assert np.allclose(_got, [-2, 4], atol=0.2), f"rents were paired with other flats: {_got}"
assert len(hist.history["loss"]) == 8
