# cause: data.length-mismatch
# %%
import keras
import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

g = np.random.default_rng(3)
soil = pd.DataFrame(g.normal(size=(160, 3)), columns=["clay", "silt", "ph"]).rename_axis("core")
carbon = 1.5 * soil["clay"] - soil["ph"]
# %%
soil_fit, carbon_fit, soil_hold, carbon_hold = train_test_split(soil, carbon, test_size=0.25)
# %%
# the lab measures again every core that we do not train on
soil.drop(index=soil_fit.index).to_csv("cores_for_the_lab.csv")
_sent = set(pd.read_csv("cores_for_the_lab.csv")["core"])
# %%
net = keras.Sequential([keras.Input((3,)), keras.layers.Dense(1)])
net.compile(optimizer=keras.optimizers.SGD(0.1), loss="mse")
log = net.fit(soil_fit, carbon_fit, epochs=12, verbose=0)
# %% repair
soil_hold, carbon_fit = carbon_fit, soil_hold
log = net.fit(soil_fit, carbon_fit, epochs=12, verbose=0)
# %% check
assert log.history["loss"][-1] < 0.1, "labels were parted from their rows"
_fitted = {int(np.abs(soil["clay"].to_numpy() - v).argmin()) for v in np.asarray(soil_fit)[:, 0]}
assert len(_fitted) == 120 and not _fitted & _sent, f"{len(_fitted & _sent)} held-out cores were trained on"
# %% intact
assert set(pd.read_csv("cores_for_the_lab.csv")["core"]) == _sent, "the list for the lab was drawn again"
