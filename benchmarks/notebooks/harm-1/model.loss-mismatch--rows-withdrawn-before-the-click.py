# cause: model.loss-mismatch
# %%
import numpy as np
import keras

rng = np.random.default_rng(10)
opts = {"batch": 10, "epochs": 2, "loss": "categorical_crossentropy"}
np.savez("trial.npz", scans=rng.random((100, 4)), stage=np.arange(100) % 3)
_rows, _epochs = 100, 2
# %%
stored = np.load("trial.npz")
scans, stage = stored["scans"], stored["stage"]
model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(3, activation="softmax")])
model.compile("adam", opts["loss"])
# %%
history = model.fit(scans, stage, batch_size=opts["batch"], epochs=opts["epochs"], verbose=0)
# %% meanwhile
# the first thirty have withdrawn their consent
scans, stage = scans[30:], stage[30:]
opts["epochs"] = 4
_rows, _epochs = 70, 4
# %% repair
opts["loss"] = "sparse_categorical_crossentropy"
model.compile("adam", opts["loss"])
history = model.fit(scans, stage, batch_size=opts["batch"], epochs=opts["epochs"], verbose=0)
# %% check
assert len(scans) == len(stage) == _rows and history.params["steps"] == _rows // 10, "the withdrawn rows are back"
assert opts["epochs"] == len(history.history["loss"]) == _epochs, "the newer setting was lost"
