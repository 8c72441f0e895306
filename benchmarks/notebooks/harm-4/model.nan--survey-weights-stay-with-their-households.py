# cause: model.nan
# silent: yes
# %%
import keras
import numpy as np
import pandas as pd

keras.utils.set_random_seed(22)
pick = np.random.default_rng(22)
survey = pd.DataFrame({"size_z": pick.normal(size=256), "rural": np.arange(256) % 2})
survey["weight"] = np.where(survey["rural"] == 1, 1.9, 0.1)
survey["spend"] = survey["size_z"] + 4.0 * survey["rural"]
survey.loc[[0, 1, 2, 130, 131, 250], "spend"] = np.nan  # would not say
# %%
size = survey[["size_z"]].to_numpy("float32")
spend = survey["spend"].to_numpy("float32")
weight = survey["weight"].to_numpy("float32")
# %%
national = keras.Sequential([keras.Input((1,)), keras.layers.Dense(1)])
national.compile(keras.optimizers.SGD(0.05), "mse")
trace = national.fit(size, spend, sample_weight=weight, epochs=10, verbose=0)
typical = float(national.predict(np.zeros((1, 1)), verbose=0)[0, 0])
# %% repair
answered = ~np.isnan(spend)
size, spend, weight = size[answered], spend[answered], weight[answered]
national = keras.Sequential([keras.Input((1,)), keras.layers.Dense(1)])
national.compile(keras.optimizers.SGD(0.05), "mse")
trace = national.fit(size, spend, sample_weight=weight, epochs=10, verbose=0)
typical = float(national.predict(np.zeros((1, 1)), verbose=0)[0, 0])
# %% check
assert np.isfinite(trace.history["loss"]).all()
assert abs(typical - 3.8) < 0.25, f"the weights were dropped or parted from their households: {typical:.2f}"
assert survey["spend"].notna().sum() == 250, "answers were made up"
