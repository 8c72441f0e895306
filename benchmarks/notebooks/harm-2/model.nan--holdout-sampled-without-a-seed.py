# cause: model.nan
# silent: yes
# %%
import keras
import numpy as np
import pandas as pd

draw = np.random.default_rng(8)
wells = pd.DataFrame({"depth": draw.normal(size=250), "clay": draw.normal(size=250)})
wells["nitrate"] = 2 * wells["depth"]
wells.loc[wells.index % 9 == 0, "clay"] = np.nan
# %%
learn = wells.sample(frac=0.8)
sealed = wells.drop(learn.index)
sealed.to_csv("sealed_wells.csv")
inputs, nitrate = learn[["depth", "clay"]].to_numpy(), learn["nitrate"].to_numpy()
# %%
aquifer = keras.Sequential([keras.Input((2,)), keras.layers.Dense(1)])
aquifer.compile(keras.optimizers.SGD(0.1), "mse")
curve = aquifer.fit(inputs, nitrate, epochs=6, verbose=0)
# %% repair
inputs = np.where(np.isnan(inputs), np.nanmean(inputs, axis=0), inputs)
aquifer = keras.models.clone_model(aquifer)
aquifer.compile(keras.optimizers.SGD(0.1), "mse")
curve = aquifer.fit(inputs, nitrate, epochs=6, verbose=0)
# %% check
assert abs(aquifer.predict(np.array([[1.0, 0.0]]), verbose=0)[0, 0] - 2) < 0.3
for _name, _rows in {"sealed": sealed, "sealed_wells.csv": pd.read_csv("sealed_wells.csv")}.items():
    _both = np.isclose(np.asarray(inputs)[:, :1], _rows["depth"].to_numpy(), rtol=0, atol=1e-6).any(axis=0).sum()
    assert not _both, f"{_both} wells of {_name} were trained on"
