# cause: model.nan
# silent: yes
# %%
import keras
import numpy as np
import pandas as pd
from sklearn.preprocessing import MinMaxScaler

keras.utils.set_random_seed(0)
flights = pd.DataFrame({"km": np.random.uniform(300, 9000, 300), "cargo_kg": np.random.uniform(1e3, 2e4, 300)})
fuel = (flights["km"] / 3000).to_numpy()
flights.loc[[7, 61, 140], "cargo_kg"] = np.nan
# %%
parts = {"train": flights[:200], "dev": flights[200:250], "test": flights[250:]}
# %%
squeeze = MinMaxScaler((-1, 1)).fit(parts["train"])
for name in parts:
    parts[name] = squeeze.transform(parts[name])
# %%
planner = keras.Sequential([keras.Input((2,)), keras.layers.Dense(1)])
planner.compile(keras.optimizers.SGD(0.2), "mse")
story = planner.fit(parts["train"], fuel[:200], validation_data=(parts["dev"], fuel[200:250]), epochs=8, verbose=0)
# %% repair
parts["train"] = np.where(np.isnan(parts["train"]), np.nanmedian(parts["train"], axis=0), parts["train"])
planner = keras.models.clone_model(planner)
planner.compile(keras.optimizers.SGD(0.2), "mse")
story = planner.fit(parts["train"], fuel[:200], validation_data=(parts["dev"], fuel[200:250]), epochs=8, verbose=0)
# %% check
assert story.history["val_loss"][-1] < 0.05, story.history["val_loss"]
_error = planner.evaluate(parts["test"], fuel[250:], verbose=0)
assert _error < 0.05, f"the test part is not scaled as the others are, or has moved: loss {_error:.3g}"
