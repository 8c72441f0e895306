# cause: model.label-out-of-range
# %%
import json
import keras
import numpy as np

keras.utils.set_random_seed(0)
size = np.tile([38, 40, 41, 44], 24)
foot_scan = np.tile(np.eye(4, dtype="float32"), (24, 1))
customers = {"c1": [0, 0, 0, 1], "c2": [1, 0, 0, 0], "c3": [0, 0, 1, 0], "c4": [0, 1, 0, 0]}
# %%
fitter = keras.Sequential([keras.Input((4,)), keras.layers.Dense(len(set(size)), activation="softmax")])
fitter.compile(keras.optimizers.Adam(0.3), "sparse_categorical_crossentropy")
# %%
fitter.fit(foot_scan, size, epochs=12, verbose=0)
chances = fitter.predict(np.array(list(customers.values()), "float32"), verbose=0)
with open("order.json", "w") as form:
    json.dump({who: int(np.argmax(row)) for who, row in zip(customers, chances)}, form)
# %% repair
sizes, size_ids = np.unique(size, return_inverse=True)
fitter.fit(foot_scan, size_ids, epochs=12, verbose=0)
chances = fitter.predict(np.array(list(customers.values()), "float32"), verbose=0)
with open("order.json", "w") as form:
    json.dump({who: int(sizes[np.argmax(row)]) for who, row in zip(customers, chances)}, form)
# %% check
_order = json.load(open("order.json"))
assert _order == {"c1": 44, "c2": 38, "c3": 41, "c4": 40}, f"the order holds no shoe sizes: {_order}"
