# cause: data.not-numeric
# %%
import numpy as np, pandas as pd, keras
from keras import layers
keras.utils.set_random_seed(0)
rng = np.random.default_rng(0)
flats = pd.DataFrame({"area": rng.uniform(30, 140, 96), "district": ["docks", "hill", "old town"] * 32})
flats["rent"] = 2 * np.log(flats.area / 70) + flats.district.map({"docks": 1.0, "hill": 3.0, "old town": 2.0})
_area, _rent = flats.area.to_numpy(copy=True), flats.rent.to_numpy(copy=True)
# %%
model = keras.Sequential([keras.Input((4,)), layers.Dense(1)])
model.compile(keras.optimizers.SGD(0.2, momentum=0.5), "mse")
# %%
flats["area"] = np.log(flats["area"] / flats["area"].median())
X = pd.get_dummies(flats.drop(columns="rent")).values
history = model.fit(X, flats["rent"].values, epochs=20, verbose=0)
# %% repair
X = X.astype("float32")
history = model.fit(X, flats["rent"].values, epochs=20, verbose=0)
# %% check
_logged = np.log(_area / np.median(_area))
assert np.allclose(flats.area, _logged), "the logarithm was taken twice"
_loss = model.evaluate(np.c_[_logged, np.eye(3)[np.arange(96) % 3]], _rent, verbose=0)
assert _loss < 0.005, f"the model did not see the areas and districts as they are: loss {_loss:.2f}"
