# cause: model.label-out-of-range
# %%
import keras
import numpy as np

keras.utils.set_random_seed(12)
month = np.tile(np.arange(1, 13), 12)
weather = np.eye(12, dtype="float32")[month - 1]
# %%
def calendar_net():
    net = keras.Sequential([keras.Input((12,)), keras.layers.Dense(12)])
    net.compile(keras.optimizers.Adam(0.1), keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    return net


net = calendar_net()
# %%
curve = net.fit(weather, month, epochs=10, verbose=0)
# %% meanwhile
month -= 1  # January is 0 from here on
# %% repair
curve = net.fit(weather, month, epochs=10, verbose=0)
# %% check
_guess = net.predict(np.eye(12, dtype="float32"), verbose=0).argmax(1)
assert len(curve.history["loss"]) == 10 and list(_guess) == list(range(12)), _guess
# %% intact
assert (month.min(), month.max()) == (0, 11) and month[0] == 0, "the user's own shift was undone or applied again"
