# cause: model.index-out-of-range
# %%
from dataclasses import dataclass
import numpy as np
import keras

playlists = np.random.default_rng(4).integers(0, 140, (200, 5))
skipped = playlists[:, 0] % 2
# %%
@dataclass
class Settings:
    size: int = 50
    dim: int = 4
    epochs: int = 1

cfg = Settings()
# %%
cfg.epochs = 3
val_x, val_y = playlists[:cfg.size], skipped[:cfg.size]
fit_x, fit_y = playlists[cfg.size:], skipped[cfg.size:]
# %%
rec = keras.Sequential([
    keras.Input((5,), dtype="int32"),
    keras.layers.Embedding(cfg.size, cfg.dim, name="songs"),
    keras.layers.GlobalAveragePooling1D(),
    keras.layers.Dense(1, activation="sigmoid"),
])
rec.compile("adam", "binary_crossentropy")
# %%
trace = rec.fit(fit_x, fit_y, validation_data=(val_x, val_y), epochs=cfg.epochs, verbose=0)
# %% repair
rec = keras.Sequential([
    keras.Input((5,), dtype="int32"),
    keras.layers.Embedding(int(playlists.max()) + 1, cfg.dim, name="songs"),
    keras.layers.GlobalAveragePooling1D(),
    keras.layers.Dense(1, activation="sigmoid"),
])
rec.compile("adam", "binary_crossentropy")
trace = rec.fit(fit_x, fit_y, validation_data=(val_x, val_y), epochs=cfg.epochs, verbose=0)
# %% check
assert (len(fit_x), len(val_x)) == (150, 50), "the split moved with the table's size"
assert cfg.epochs == 3 and len(trace.history["val_loss"]) == 3, "the epochs went back to their default"
assert rec.get_layer("songs").input_dim >= len(np.unique(playlists)) > 130, "different songs were merged"
