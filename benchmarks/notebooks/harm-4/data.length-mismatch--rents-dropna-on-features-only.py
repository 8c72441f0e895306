# cause: data.length-mismatch
# %%
import keras
import numpy as np
import pandas as pd

keras.utils.set_random_seed(1)
gen = np.random.default_rng(1)
flats = pd.DataFrame({"area_z": gen.normal(size=240), "floor_z": gen.normal(size=240)})
flats["rent_z"] = 2 * flats.area_z + 0.3 * flats.floor_z
to_price = pd.DataFrame({"area_z": [-1.0, 0.0, 1.5], "floor_z": [0.0, 1.0, -1.0]})
flats.loc[[2, 9, 31, 77, 140, 201], "floor_z"] = np.nan
# %%
features = flats[["area_z", "floor_z"]].dropna().to_numpy("float32")
rent = flats["rent_z"].to_numpy("float32")
# %%
reg = keras.Sequential([keras.Input((2,)), keras.layers.Dense(1)])
reg.compile(optimizer=keras.optimizers.SGD(0.1), loss="mse")
# %%
reg.fit(features, rent, epochs=10, verbose=0)
quotes = reg.predict(to_price.to_numpy("float32"), verbose=0).ravel()
# %% repair
rent = flats.dropna(subset=["area_z", "floor_z"])["rent_z"].to_numpy("float32")
reg.fit(features, rent, epochs=10, verbose=0)
quotes = reg.predict(to_price.to_numpy("float32"), verbose=0).ravel()
# %% check
assert np.allclose(quotes, [-2.0, 0.3, 2.7], atol=0.3), f"rents were parted from their flats: {quotes}"
