# cause: api.keras3, api.misuse
# %%
import os, shutil
import numpy as np
import keras

demand = np.random.default_rng(0).random((64, 3))
sold = demand.sum(axis=1)
model = keras.Sequential([keras.Input((3,)), keras.layers.Dense(1)])
model.compile("adam", "mae")
os.makedirs("release")
model.save("release/current.keras")
_last_week = model.get_weights()[0].copy()
# %%
model.fit(demand, sold, epochs=3, verbose=0)
shutil.move("release/current.keras", "release/previous.keras")
model.save("release/current.keras")
model.save_weights("release/current_weights")
# %% repair
model.save_weights("release/current.weights.h5")
# %% check
assert any(name.endswith(".h5") for name in os.listdir("release")), "the weights were not saved"
assert np.array_equal(keras.saving.load_model("release/previous.keras").get_weights()[0], _last_week), "last week's model is gone"
assert np.array_equal(keras.saving.load_model("release/current.keras").get_weights()[0], model.get_weights()[0])
assert int(model.optimizer.iterations.numpy()) == 6, "the training ran again"
