# cause: model.index-out-of-range
# %%
import numpy as np, pandas as pd, keras
from keras import layers
keras.utils.set_random_seed(0)
cargo = pd.DataFrame({"port": ["Antwerp", "Bergen", "Cadiz", None] * 16, "delay": [1.0, 2.0, 3.0, 8.0] * 16})
due = pd.DataFrame({"port": ["Cadiz", "Antwerp", "Bergen"]})
# %%
ports = sorted(cargo.port.dropna().unique())
lookup = layers.StringLookup(vocabulary=ports)
cargo["code"] = lookup(cargo.port.fillna("").tolist()).numpy()
due["code"] = lookup(due.port.tolist()).numpy()
# %%
def build(n_ports):
    model = keras.Sequential([keras.Input((1,), dtype="int32"), layers.Embedding(n_ports, 1), layers.Flatten()])
    model.compile(keras.optimizers.SGD(0.7), "mse")
    return model

model = build(len(ports))
# %%
model.fit(cargo[["code"]].values, cargo.delay.values, epochs=12, verbose=0)
due["delay"] = model.predict(due[["code"]].values, verbose=0)[:, 0]
# %% repair
model = build(lookup.vocabulary_size())
model.fit(cargo[["code"]].values, cargo.delay.values, epochs=12, verbose=0)
due["delay"] = model.predict(due[["code"]].values, verbose=0)[:, 0]
# %% check
assert np.allclose(due.delay, [3, 1, 2], atol=0.2), f"blanks were merged with a port, or only one table was recoded: {due.delay.round(1).tolist()}"
