# cause: api.custom-object
# %%
import keras
import numpy as np


class Gain(keras.layers.Layer):
    def build(self, shape):
        self.gain = self.add_weight(shape=(shape[-1],), initializer="ones")

    def call(self, x):
        return x * self.gain


_mixer = keras.Sequential([keras.Input((2,)), Gain()])
_mixer.set_weights([np.array([3.0, -2.0], "float32")])
_mixer.save("mixer.keras")
queue = [(f"take-{k}", np.full((4, 2), k, "float32")) for k in (1, 2, 3)]
mixed = {}
# %%
title, samples = queue.pop(0)
mixer = keras.saving.load_model("mixer.keras")
mixed[title] = mixer.predict(samples, verbose=0)
# %% repair
mixer = keras.saving.load_model("mixer.keras", custom_objects={"Gain": Gain})
mixed[title] = mixer.predict(samples, verbose=0)
# %% check
assert list(mixed) == ["take-1"], f"the first take was skipped: {list(mixed)}"
assert np.allclose(mixed["take-1"], [3.0, -2.0]), "these are not the saved gains"
# %% intact
assert [job[0] for job in queue] == ["take-2", "take-3"], "another job was taken from the queue"
