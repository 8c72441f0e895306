# cause: data.length-mismatch
# %%
import numpy as np, pandas as pd, keras
from keras import layers
from sklearn.model_selection import train_test_split
keras.utils.set_random_seed(0)
rng = np.random.default_rng(0)
obs = pd.DataFrame({"wind": rng.normal(size=120), "calibrated": np.arange(120) % 3 > 0})
obs["wave"] = np.where(obs.calibrated, 2 * obs.wind, 9.0)
# %%
trust = obs.calibrated.astype("float32")  # uncalibrated buoys must not count
X_train, X_val, y_train, y_val = train_test_split(obs[["wind"]], obs.wave, test_size=0.25)
_val_rows = set(X_val.index)
# %%
model = keras.Sequential([keras.Input((1,)), layers.Dense(1)])
model.compile(keras.optimizers.SGD(0.15), "mse")
# %%
history = model.fit(X_train.values, y_train.values, sample_weight=trust.values, epochs=15, verbose=0)
# %% repair
history = model.fit(X_train.values, y_train.values, sample_weight=trust.loc[X_train.index].values, epochs=15, verbose=0)
# %% check
_got = model.predict(np.array([[0.0], [1.0]]), verbose=0)[:, 0]
assert np.allclose(_got, [0, 2], atol=0.3), f"uncalibrated buoys were trained on: {_got}"
assert len(X_train) == 90 and not _val_rows & set(X_train.index), "validation rows were trained on"
