# cause: data.not-numeric
# twice: yes
# %%
import keras
import numpy as np
import pandas as pd

keras.utils.set_random_seed(8)
draw = np.random.default_rng(8)
members = pd.DataFrame({"visits": draw.normal(size=200), "tenure": draw.normal(size=200)})
members["status"] = np.where(members["visits"] < 0, "cancelled", "renewed")
due = pd.DataFrame({"visits": [-2.0, 1.8, -1.2, 2.4], "tenure": 0.0}, index=["m1", "m2", "m3", "m4"])
# %%
POSITIVE = "cancelled"
cols = ["visits", "tenure"]
print(f"base rate: {(members['status'] == POSITIVE).mean():.0%}")
# %%
model = keras.Sequential([keras.Input((len(cols),)), keras.layers.Dense(1, activation="sigmoid")])
model.compile(keras.optimizers.Adam(0.1), "binary_crossentropy")
model.fit(members[cols].to_numpy(), members["status"].to_numpy(), epochs=10, verbose=0)
due["p_cancelled"] = model.predict(due[cols].to_numpy(), verbose=0).ravel()
due[due["p_cancelled"] > 0.5].to_csv("call_list.csv")
# %% repair
model.fit(members[cols].to_numpy(), (members["status"] == POSITIVE).to_numpy("float32"), epochs=10, verbose=0)
due["p_cancelled"] = model.predict(due[cols].to_numpy(), verbose=0).ravel()
due[due["p_cancelled"] > 0.5].to_csv("call_list.csv")
# %% check
_called = list(pd.read_csv("call_list.csv", index_col=0).index)
assert _called == ["m1", "m3"], f"the wrong members get a call: {_called}"
