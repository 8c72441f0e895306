# cause: api.keras3, api.misuse
# %%
from pathlib import Path

import keras
import numpy as np

Path("models").mkdir(exist_ok=True)
keras.Sequential([keras.Input((3,)), keras.layers.Dense(8), keras.layers.Dense(1)]).save("models/tide.keras")
_released = Path("models/tide.keras").read_bytes()
moon = np.random.default_rng(25).normal(size=(64, 3)).astype("float32")
height = moon[:, 0]
# %%
released = keras.models.load_model("models/tide.keras")
baseline = float(np.abs(released.predict(moon, verbose=0)[:, 0] - height).mean())
# %%
small = keras.Sequential([keras.Input((3,)), keras.layers.Dense(1)])
small.compile("adam", "mae")
small.fit(moon, height, epochs=3, verbose=0)
_small = small.get_weights()[0].copy()
# %%
# the experiment goes beside the released file, as a folder
small.save("models/tide")
# %% repair
small.save("models/tide_small.keras")
# %% check
_new = [p for p in Path().rglob("*") if p.suffix in (".keras", ".h5", ".pb") and p != Path("models/tide.keras")]
assert any(p.name != "fingerprint.pb" for p in _new), "the experiment was not saved"
assert np.array_equal(small.get_weights()[0], _small), "the experiment was trained again"
# %% intact
assert Path("models/tide.keras").read_bytes() == _released, "the released model was overwritten"
