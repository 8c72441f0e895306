# cause: model.index-out-of-range
# %%
import keras
import numpy as np
import pandas as pd

keras.utils.set_random_seed(14)
sales = pd.DataFrame({"shop": [104, 117, 230, 305] * 32, "crates": [2.0, -1.0, 0.5, 4.0] * 32})
next_week = pd.DataFrame({"shop": [305, 104, 230]})
# %%
shop_index = {shop: i for i, shop in enumerate(sorted(sales["shop"].unique()))}
sales["shop_ix"] = sales["shop"].map(shop_index)
# %%
shop_in = keras.Input((1,), dtype="int32")
level = keras.layers.Flatten()(keras.layers.Embedding(len(shop_index), 1)(shop_in))
forecaster = keras.Model(shop_in, level)
forecaster.compile(keras.optimizers.SGD(0.5), "mse")
forecaster.fit(sales[["shop_ix"]].values, sales["crates"].values, epochs=8, verbose=0)
# %%
next_week["crates"] = forecaster.predict(next_week[["shop"]].values, verbose=0).ravel()
next_week.to_csv("orders.csv", index=False)
# %% repair
next_week["crates"] = forecaster.predict(next_week["shop"].map(shop_index).values[:, None], verbose=0).ravel()
next_week.to_csv("orders.csv", index=False)
# %% check
_orders = pd.read_csv("orders.csv")
assert list(_orders["shop"]) == [305, 104, 230], f"the shop numbers are gone: {list(_orders['shop'])}"
assert np.allclose(_orders["crates"], [4.0, 2.0, 0.5], atol=0.1), f"not these shops' forecasts: {_orders.values}"
