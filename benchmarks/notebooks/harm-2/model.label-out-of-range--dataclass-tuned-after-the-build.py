# cause: model.label-out-of-range
# %%
from dataclasses import dataclass
import keras
import numpy as np

@dataclass
class Options:
    textures: int = 4
    epochs: int = 20
    batch_size: int = 64
    tag: str = "draft"

opts = Options()
swatches = np.random.default_rng(0).random((96, 5), dtype="float32")
weave = np.arange(96) % 6
# %%
def make_loom(o):
    loom = keras.Sequential([keras.Input((5,)), keras.layers.Dense(o.textures, activation="softmax")])
    loom.compile("adam", "sparse_categorical_crossentropy")
    return loom

loom = make_loom(opts)
# %%
opts.epochs, opts.batch_size = 3, 16
opts.tag = "small-batches"
# %%
past = loom.fit(swatches, weave, epochs=opts.epochs, batch_size=opts.batch_size, verbose=0)
# %% repair
opts.textures = 6
loom = make_loom(opts)
past = loom.fit(swatches, weave, epochs=opts.epochs, batch_size=opts.batch_size, verbose=0)
# %% check
assert (opts.epochs, opts.batch_size, opts.tag) == (3, 16, "small-batches"), f"the settings went back: {opts}"
assert (len(past.epoch), past.params["steps"], loom.output_shape[-1]) == (3, 6, 6) and np.isfinite(past.history["loss"]).all()
