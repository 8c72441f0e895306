# cause: model.weights-mismatch
# %%
from pathlib import Path
import numpy as np
import keras

def river_model():
    return keras.Sequential([keras.Input((4,)), keras.layers.Dense(8, activation="relu"), keras.layers.Dense(1)])

ckpt = Path("river.weights.h5")
river_model().save_weights(ckpt)
_half = ckpt.read_bytes()[:3000]
ckpt.write_bytes(_half)  # the copy was interrupted
Path("levels.txt").write_text("2.41\n2.38\n2.52\n")
gauges = np.random.default_rng(17).random((3, 4))
# %%
model = river_model()
model.load_weights("river.weights.h5")
np.savetxt("levels.txt", model.predict(gauges, verbose=0), fmt="%.2f")
# %% intact
assert Path("levels.txt").read_text() == "2.41\n2.38\n2.52\n", "the forecast was overwritten by an untrained model's"
assert Path("river.weights.h5").read_bytes() == _half, "what was left of the checkpoint was overwritten"
