# cause: model.index-out-of-range
# %%
import keras
import numpy as np
import pandas as pd

row = np.arange(96)
shifts = pd.DataFrame({"ward": row % 6 * 10, "weekday": row % 7, "month": row % 12 + 1, "admissions": row % 5 * 1.0})
KEYS = ["ward", "weekday", "month"]
_shifts = shifts.copy()
# %%
slots = {key: keras.Input((), dtype="int32", name=key) for key in KEYS}
vectors = [keras.layers.Embedding(shifts[key].nunique(), 3, name=f"{key}_table")(slot) for key, slot in slots.items()]
staffing = keras.Model(slots, keras.layers.Dense(1)(keras.layers.Concatenate()(vectors)))
staffing.compile("adam", "mse")
# %%
progress = staffing.fit({key: shifts[key].to_numpy() for key in KEYS}, shifts["admissions"].to_numpy(), batch_size=8, verbose=0)
# %% repair
vectors = [keras.layers.Embedding(int(shifts[key].max()) + 1, 3, name=f"{key}_table")(slot) for key, slot in slots.items()]
staffing = keras.Model(slots, keras.layers.Dense(1)(keras.layers.Concatenate()(vectors)))
staffing.compile("adam", "mse")
progress = staffing.fit({key: shifts[key].to_numpy() for key in KEYS}, shifts["admissions"].to_numpy(), batch_size=8, verbose=0)
# %% check
assert progress.params["steps"] == 12 and np.isfinite(progress.history["loss"]).all(), "shifts were dropped"
# Whether the tables grew or the ids were renumbered, each value must have trained a row of its own.
for _key in KEYS:
    [_moment] = [v.numpy() for v in staffing.optimizer.variables if f"{_key}_table" in v.path and "momentum" in v.path]
    _rows = int(_moment.any(axis=1).sum())
    assert _rows == _shifts[_key].nunique(), f"{_shifts[_key].nunique()} values of {_key} share {_rows} rows"
