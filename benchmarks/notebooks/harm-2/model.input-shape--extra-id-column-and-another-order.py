# cause: model.input-shape
# %%
import keras
import numpy as np
import pandas as pd

keras.utils.set_random_seed(0)
roofs = pd.DataFrame(np.random.uniform(-1, 1, (160, 3)), columns=["area", "tilt", "shade"])
kwh = 3 * roofs["area"] + roofs["tilt"] - 2 * roofs["shade"]
enquiries = pd.DataFrame({"enquiry": [701, 702, 703], "shade": [0.0, 1.0, 0.0], "area": [1.0, 0.0, 0.0], "tilt": [0.0, 0.0, 1.0]})
# %%
solar = keras.Sequential([keras.Input((3,)), keras.layers.Dense(1)])
solar.compile(keras.optimizers.SGD(0.3), "mse")
solar.fit(roofs, kwh, epochs=10, verbose=0)
# %%
estimates = solar.predict(enquiries, verbose=0)
# %% repair
estimates = solar.predict(enquiries[roofs.columns], verbose=0)
# %% check
assert np.allclose(np.ravel(estimates), [3, -2, 1], atol=0.2), f"the columns are not those of the training table, in its order: {np.ravel(estimates)}"
assert enquiries.reset_index()["enquiry"].tolist() == [701, 702, 703], "the enquiry numbers were lost"
