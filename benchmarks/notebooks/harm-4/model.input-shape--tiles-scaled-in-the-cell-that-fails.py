# cause: model.input-shape
# twice: yes
# %%
import keras
import numpy as np
from keras import layers

keras.utils.set_random_seed(15)
noise = np.random.default_rng(15)
cloudy = np.arange(96) % 2
tiles = (noise.uniform(0, 60, (96, 6, 6)) + 180 * cloudy[:, None, None]).astype("float32")
fresh = (noise.uniform(0, 60, (10, 6, 6)) + 180 * cloudy[:10, None, None]).astype("float32")
_fresh = fresh.copy()
# %%
sky = keras.Sequential([keras.Input((36,)), layers.Dense(1, activation="sigmoid")])
sky.compile(keras.optimizers.Adam(0.05), "binary_crossentropy")
sky.fit(tiles.reshape(-1, 36) / 127.5 - 1, cloudy, epochs=6, verbose=0)
_want = sky.predict(_fresh.reshape(-1, 36) / 127.5 - 1, verbose=0).ravel()
# %%
fresh /= 127.5
fresh -= 1
cover = sky.predict(fresh, verbose=0).ravel()
# %% repair
cover = sky.predict(fresh.reshape(-1, 36), verbose=0).ravel()
# %% check
assert cover.shape == (10,) and np.allclose(cover, _want, atol=1e-3), "not the trained model on tiles scaled once"
# %% intact
assert np.allclose(np.ravel(fresh), _fresh.ravel() / 127.5 - 1, atol=1e-4), "the tiles are not scaled exactly once"
