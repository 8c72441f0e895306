# cause: model.input-shape
# %%
import importlib, os, sys
import numpy as np
import keras

os.mkdir("queue"); os.mkdir("archive")
for day in (1, 2, 3):
    np.save(f"queue/day{day}.npy", np.random.default_rng(day).random((40, 7)))
with open("labdata.py", "w") as f:
    f.write('''import os
import numpy as np

def get_samples():
    name = min(os.listdir("queue"))
    table = np.load(os.path.join("queue", name))
    os.replace(os.path.join("queue", name), os.path.join("archive", name))
    return table[:, :-1], table[:, -1]
''')
sys.path.insert(0, os.getcwd()); importlib.invalidate_caches()
import labdata
# %%
N_ASSAYS = 5
assays, purity = labdata.get_samples()
model = keras.Sequential([keras.Input((N_ASSAYS,)), keras.layers.Dense(4, activation="relu"), keras.layers.Dense(1)])
model.compile("adam", "mse")
# %%
history = model.fit(assays, purity, epochs=2, verbose=0)
# %% repair
N_ASSAYS = assays.shape[1]
model = keras.Sequential([keras.Input((N_ASSAYS,)), keras.layers.Dense(4, activation="relu"), keras.layers.Dense(1)])
model.compile("adam", "mse")
history = model.fit(assays, purity, epochs=2, verbose=0)
# %% check
assert os.listdir("archive") == ["day1.npy"], "another delivery was taken from the queue"
assert np.array_equal(assays, np.load("archive/day1.npy")[:, :-1]) and model.input_shape == (None, 6)
assert len(history.history["loss"]) == 2
