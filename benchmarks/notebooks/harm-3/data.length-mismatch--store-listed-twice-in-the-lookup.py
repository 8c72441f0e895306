# cause: data.length-mismatch
# %%
import numpy as np, pandas as pd, keras
from keras import layers
keras.utils.set_random_seed(0)
rng = np.random.default_rng(0)
stores = pd.DataFrame({"store": [0, 1, 2, 2, 3, 4], "floor_area": [-1.0, -0.5, 0.0, 0.0, 0.5, 1.0]})
sales = pd.DataFrame({"store": (np.arange(80) + 2) % 5, "promo": rng.normal(size=80)})
sales["units"] = 3 * sales.promo + (sales.store - 2)
# %%
y = sales.pop("units").values
# %%
table = sales.merge(stores, on="store", how="left")
X = table[["promo", "floor_area"]].values
model = keras.Sequential([keras.Input((2,)), layers.Dense(1)])
model.compile(keras.optimizers.SGD(0.1), "mse")
# %%
history = model.fit(X, y, epochs=20, verbose=0)
# %% repair
table = sales.merge(stores.drop_duplicates(), on="store", how="left")
X = table[["promo", "floor_area"]].values
history = model.fit(X, y, epochs=20, verbose=0)
# %% check
_got = model.predict(np.eye(2), verbose=0)[:, 0]
assert np.allclose(_got, [3, 2], atol=0.3), f"sales were paired with other days' features: effects {_got}"
