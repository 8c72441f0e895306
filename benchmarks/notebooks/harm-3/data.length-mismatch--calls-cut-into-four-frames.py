# cause: data.length-mismatch
# %%
import numpy as np, keras
from keras import layers
keras.utils.set_random_seed(0)
rng = np.random.default_rng(0)
is_owl = np.arange(24) % 2
calls = (rng.normal(0, 0.2, (24, 32)) + 2 * is_owl[:, None] - 1).astype("float32")
# %%
FRAME = 8

def to_frames(recordings):
    return recordings.reshape(-1, FRAME)

frames = to_frames(calls)
# %%
model = keras.Sequential([keras.Input((FRAME,)), layers.Dense(1, activation="sigmoid")])
model.compile(keras.optimizers.Adam(0.1), "binary_crossentropy")
history = model.fit(frames, is_owl, epochs=10, batch_size=16, verbose=0)
# %% repair
history = model.fit(frames, np.repeat(is_owl, calls.shape[1] // FRAME), epochs=10, batch_size=16, verbose=0)
# %% check
assert model.input_shape == (None, 8) and history.params["steps"] == 6, "frames were left out"
_loss = model.evaluate(calls.reshape(-1, 8), np.repeat(np.arange(24) % 2, 4), verbose=0)
assert _loss < 0.1, f"frames were given the labels of other recordings: loss {_loss:.2f}"
