# cause: model.nan
# silent: yes
# %%
import numpy as np, pandas as pd, keras
from keras import layers
keras.utils.set_random_seed(0)
rng = np.random.default_rng(0)
air = pd.DataFrame({"ozone": np.r_[rng.uniform(0, 1, 60), rng.uniform(4, 5, 90)], "traffic": rng.normal(size=150)})
air["admissions"] = air.ozone + air.traffic
air.loc[[4, 17, 30, 43, 59], "ozone"] = np.nan
_summer = air[60:].copy()
# %%
# train on winter, and keep the summer unseen
CUT = 60
winter, summer = air.iloc[:CUT], air.iloc[CUT:]
X_train, y_train = winter[["ozone", "traffic"]].to_numpy(), winter.admissions.to_numpy()
X_test, y_test = summer[["ozone", "traffic"]].to_numpy(), summer.admissions.to_numpy()
# %%
model = keras.Sequential([keras.Input((2,)), layers.Dense(1)])
model.compile(keras.optimizers.SGD(0.1, momentum=0.7), "mse")
history = model.fit(X_train, y_train, epochs=25, verbose=0)
# %% repair
X_train = np.where(np.isnan(X_train), np.nanmedian(X_train, axis=0), X_train)
model = keras.Sequential([keras.Input((2,)), layers.Dense(1)])
model.compile(keras.optimizers.SGD(0.1, momentum=0.7), "mse")
history = model.fit(X_train, y_train, epochs=25, verbose=0)
# %% check
assert np.isfinite(history.history["loss"][-1])
assert np.nanmax(np.asarray(X_train)[:, 0]) <= 1, "summer readings got into the winter rows"
assert np.allclose(X_test, _summer[["ozone", "traffic"]]) and np.allclose(y_test, _summer.admissions), "the cut between the seasons moved"
_low, _high = model.predict(np.array([[0.0, 0], [1.0, 0]]), verbose=0)[:, 0]
assert _high - _low > 0.5, "the effect of ozone was not learnt"
