# cause: model.loss-mismatch
# %%
import keras
import numpy as np
import pandas as pd

noise = np.random.default_rng(3)
pd.DataFrame({"wait": noise.random(84), "length": noise.random(84), "desk": np.arange(84) % 3}).to_csv("calls.csv", index=False)
# %%
chunks = pd.read_csv("calls.csv", chunksize=12)
feed = ((chunk[["wait", "length"]].to_numpy("float32"), chunk["desk"].to_numpy()) for chunk in chunks)
# %%
router = keras.Sequential([keras.Input((2,)), keras.layers.Dense(3, activation="softmax")])
router.compile(optimizer="sgd", loss="categorical_crossentropy")
one_pass = router.fit(feed, verbose=0)
# %% repair
chunks = pd.read_csv("calls.csv", chunksize=12)
feed = ((chunk[["wait", "length"]].to_numpy("float32"), chunk["desk"].to_numpy()) for chunk in chunks)
router.compile(optimizer="sgd", loss="sparse_categorical_crossentropy")
one_pass = router.fit(feed, verbose=0)
# %% check
_steps = int(router.optimizer.iterations.numpy())
assert _steps == 7, f"{_steps} of the 7 chunks were trained on"
assert router.output_shape[-1] == 3 and np.isfinite(one_pass.history["loss"]).all()
