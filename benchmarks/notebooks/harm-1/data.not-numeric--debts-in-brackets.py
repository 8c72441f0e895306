# cause: data.not-numeric
# %%
import numpy as np
import pandas as pd
import keras

_amounts = np.random.default_rng(5).uniform(-2, 2, 120).round(2)
pd.DataFrame({
    "balance_m": [f"${a:.2f}" if a >= 0 else f"(${-a:.2f})" for a in _amounts],
    "branches": np.arange(120) % 2,
    "rating": 2 * _amounts,
}).to_csv("accounts.csv", index=False)
# %%
accounts = pd.read_csv("accounts.csv")
rating = accounts.pop("rating")
# %%
m = keras.Sequential([keras.Input((2,)), keras.layers.Dense(1)])
m.compile(keras.optimizers.SGD(0.1), "mse")
h = m.fit(accounts.values, rating.values, epochs=8, batch_size=12, verbose=0)
# %% repair
accounts["balance_m"] = accounts["balance_m"].str.replace("(", "-").str.replace(r"[$)]", "", regex=True).astype(float)
h = m.fit(accounts.values, rating.values, epochs=8, batch_size=12, verbose=0)
# %% check
_got = m.predict(np.array([[-1.5, 0], [1.5, 1]]), verbose=0).ravel()
assert np.allclose(_got, [-3, 3], atol=0.2) and h.history["loss"][-1] < 0.05, f"the balances lost their sign or their size: {_got}"
assert len(accounts) == 120, "the accounts in debt were dropped"
