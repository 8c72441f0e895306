# cause: api.custom-object
# %%
import os
import keras
import numpy as np
from keras import ops

keras.utils.set_random_seed(0)
footfall = np.random.rand(64, 3).astype("float32")
loaves = 10 * footfall.sum(axis=1, keepdims=True)

def shortage_costs_more(sold, baked):
    gap = sold - baked
    return ops.mean(ops.maximum(0.9 * gap, -0.1 * gap), axis=-1)
# %%
monday = keras.Sequential([keras.Input((3,)), keras.layers.Dense(1)])
monday.compile(keras.optimizers.Adam(0.05), shortage_costs_more)
monday.fit(footfall, loaves, epochs=4, verbose=0)
monday.save("latest.keras")
del monday
# %%
os.replace("latest.keras", "resume_from.keras")
bakery = keras.models.load_model("resume_from.keras")
more = bakery.fit(footfall, loaves, initial_epoch=4, epochs=6, verbose=0)
# %% repair
bakery = keras.models.load_model("resume_from.keras", custom_objects={"shortage_costs_more": shortage_costs_more})
more = bakery.fit(footfall, loaves, initial_epoch=4, epochs=6, verbose=0)
# %% check
assert int(bakery.optimizer.iterations.numpy()) == 12 and more.epoch == [4, 5], "the optimizer did not resume where it stopped"
_want = float(np.mean(shortage_costs_more(loaves, bakery.predict(footfall, verbose=0))))
assert abs(bakery.evaluate(footfall, loaves, verbose=0) - _want) < 1e-3, "the model has another loss now"
assert os.path.exists("resume_from.keras")
