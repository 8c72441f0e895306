# cause: model.loss-mismatch
# %%
from dataclasses import dataclass

import keras
import numpy as np

stage = np.arange(128) % 4
nights = np.random.default_rng(20).normal(size=(128, 5)).astype("float32")
# %%
@dataclass
class Settings:
    epochs: int = 2
    batch: int = 64
    out: str = "trial.keras"


cfg = Settings()
scorer = keras.Sequential([keras.Input((5,)), keras.layers.Dense(4, activation="softmax")])
scorer.compile(optimizer="rmsprop", loss="categorical_crossentropy")
# %%
progress = scorer.fit(nights, stage, epochs=cfg.epochs, batch_size=cfg.batch, verbose=0)
scorer.save(cfg.out)
# %% meanwhile
cfg.epochs, cfg.batch = 5, 16
cfg.out = "overnight.keras"
# %% repair
scorer.compile(optimizer="rmsprop", loss="sparse_categorical_crossentropy")
progress = scorer.fit(nights, stage, epochs=cfg.epochs, batch_size=cfg.batch, verbose=0)
scorer.save(cfg.out)
# %% check
import os
assert (len(progress.history["loss"]), progress.params["steps"]) == (5, 8), "it trained with the old settings"
assert os.path.exists("overnight.keras") and not os.path.exists("trial.keras")
# %% intact
assert (cfg.epochs, cfg.batch, cfg.out) == (5, 16, "overnight.keras"), f"the settings were reset: {cfg}"
