# cause: model.input-shape
# %%
import keras
import numpy as np
import pandas as pd

keras.utils.set_random_seed(16)
fleet = pd.DataFrame({"age": np.linspace(-1, 1, 160), "fuel": ["diesel", "electric", "hybrid", "petrol"] * 40})
fleet["upkeep"] = fleet["age"] + np.tile([3.0, -2.0, 0.0, 1.5], 40)
offers = pd.DataFrame({"age": [0.0, 0.5, -0.5], "fuel": ["petrol", "hybrid", "diesel"]})
# %%
design = pd.get_dummies(fleet.drop(columns="upkeep"), dtype="float32")
cost = keras.Sequential([keras.Input((design.shape[1],)), keras.layers.Dense(1)])
cost.compile(keras.optimizers.SGD(0.2), "mse")
cost.fit(design, fleet["upkeep"], epochs=15, verbose=0)
# %%
offer_design = pd.get_dummies(offers, dtype="float32")
estimate = cost.predict(offer_design, verbose=0)[:, 0]
# %% repair
offer_design = offer_design.reindex(columns=design.columns, fill_value=0)
estimate = cost.predict(offer_design, verbose=0)[:, 0]
# %% check
assert np.allclose(estimate, [1.5, 0.5, 2.5], atol=0.15), f"the columns do not line up with training: {estimate}"
# %% intact
assert cost.input_shape == (None, 5) and int(cost.optimizer.iterations.numpy()) == 75, "the trained model is gone"
