# cause: model.loss-mismatch
# %%
import keras
import numpy as np
import pandas as pd

keras.utils.set_random_seed(19)
grade = np.arange(90) % 3
beans = (np.eye(3)[grade] + np.random.default_rng(19).normal(0, 0.1, (90, 3))).astype("float32")
# %%
def make(width, loss):
    m = keras.Sequential([keras.Input((3,)), keras.layers.Dense(width), keras.layers.Dense(3, activation="softmax")])
    m.compile(keras.optimizers.Adam(0.05), loss, metrics=["accuracy"])
    return m


candidates = {"narrow": make(4, "sparse_categorical_crossentropy"), "wide": make(16, "categorical_crossentropy")}
results = []
# %%
for name, candidate in candidates.items():
    h = candidate.fit(beans, grade, epochs=6, verbose=0)
    results.append({"model": name, "accuracy": h.history["accuracy"][-1]})
summary = pd.DataFrame(results)
# %% repair
candidates["wide"] = make(16, "sparse_categorical_crossentropy")
h = candidates["wide"].fit(beans, grade, epochs=6, verbose=0)
results.append({"model": "wide", "accuracy": h.history["accuracy"][-1]})
summary = pd.DataFrame(results)
# %% check
assert list(summary["model"]) == ["narrow", "wide"], list(summary["model"])
_steps = [int(m.optimizer.iterations.numpy()) for m in candidates.values()]
assert _steps == [18, 18], f"the comparison is no longer fair: {_steps} steps"
assert (summary["accuracy"] > 0.8).all()
# %% intact
assert [row["model"] for row in results].count("narrow") == 1, "the first result is lost or listed twice"
