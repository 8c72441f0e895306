# cause: model.nan
# silent: yes
# %%
import keras
import numpy as np

keras.utils.set_random_seed(0)
level = np.random.uniform(0, 3, (180, 2))
ledger = np.c_[np.expm1(level), level[:, 0]].astype("float32")
ledger[[12, 99], 1] = np.nan
# %%
counts, bloom = ledger[:, :2], ledger[:, 2]
np.log1p(counts, out=counts)
# %%
lake = keras.Sequential([keras.Input((2,)), keras.layers.Dense(1)])
lake.compile(keras.optimizers.SGD(0.08), "mse")
course = lake.fit(counts, bloom, batch_size=12, epochs=10, verbose=0)
# %% repair
counts = np.where(np.isnan(counts), np.nanmedian(counts, axis=0), counts)
lake = keras.models.clone_model(lake)
lake.compile(keras.optimizers.SGD(0.08), "mse")
course = lake.fit(counts, bloom, batch_size=12, epochs=10, verbose=0)
# %% check
assert np.allclose(counts[:, 0], bloom, atol=1e-3), "the logarithm was taken twice, or not at all"
assert abs(lake.predict(np.array([[2.5, 1.5]]), verbose=0)[0, 0] - 2.5) < 0.25
