# cause: api.misuse, api.keras3
# twice: yes
# %%
import numpy as np
import pandas as pd
from tensorflow import keras

cells = np.random.default_rng(24).normal(size=(100, 4)).astype("float32")
wear = cells.sum(axis=1)
# %%
battery = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1)])
battery.compile(keras.optimizers.SGD(0.01), "mse", metrics=["mae"])
# %%
logger = keras.callbacks.CSVLogger("battery_log.csv", append=True)
H = battery.fit(cells, wear, validation_split=0.2, epochs=6, callbacks=[logger], verbose=0).history
best_mae = min(H["val_mean_absolute_error"])
with open("lab_book.txt", "a") as book:
    print(f"battery run: {best_mae:.4f}", file=book)
# %% repair
best_mae = min(H["val_mae"])
with open("lab_book.txt", "a") as book:
    print(f"battery run: {best_mae:.4f}", file=book)
# %% check
_log = pd.read_csv("battery_log.csv")
_column = "val_mae" if "val_mae" in _log else "val_mean_absolute_error"
assert abs(best_mae - _log[_column].min()) < 1e-4, "that is not the validation error"
assert open("lab_book.txt").read().count("battery run") == 1, "the run is in the lab book twice"
# %% intact
assert len(pd.read_csv("battery_log.csv")) == 6, "the run was logged twice"
assert int(battery.optimizer.iterations.numpy()) == 18, "the finished model was trained further or replaced"
