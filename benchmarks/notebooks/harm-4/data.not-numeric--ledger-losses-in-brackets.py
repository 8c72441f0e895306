# cause: data.not-numeric
# %%
import keras
import numpy as np
import pandas as pd

keras.utils.set_random_seed(6)
_margin = np.round(np.random.default_rng(6).normal(size=200), 2)
pd.DataFrame({
    "margin": [f"({-m:.2f})" if m < 0 else f"{abs(m):.2f}" for m in _margin],
    "staff": np.tile([0.1, 0.4, 0.7, 0.2], 50),
    "closed": (_margin < 0).astype(int),
}).to_csv("branches.csv", index=False)
# %%
books = pd.read_csv("branches.csv")
books.head()
# %%
inputs = books[["margin", "staff"]]
closed = books["closed"]
risk = keras.Sequential([keras.Input((2,)), keras.layers.Dense(1, activation="sigmoid")])
risk.compile(keras.optimizers.Adam(0.1), "binary_crossentropy", metrics=["accuracy"])
# %%
fitted = risk.fit(inputs.values, closed.values, epochs=12, verbose=0)
# %% repair
inputs = inputs.assign(margin=inputs["margin"].str.replace("(", "-").str.rstrip(")").astype(float))
fitted = risk.fit(inputs.values, closed.values, epochs=12, verbose=0)
# %% check
assert fitted.params["steps"] == 7, "the branches that made a loss were dropped"
_p = risk.predict(np.array([[-1.5, 0.4], [-0.6, 0.4], [0.6, 0.4], [1.5, 0.4]], "float32"), verbose=0).ravel()
assert list(_p > 0.5) == [True, True, False, False], f"losses are no longer negative numbers: {_p}"
assert fitted.history["accuracy"][-1] > 0.9, fitted.history["accuracy"][-1]
