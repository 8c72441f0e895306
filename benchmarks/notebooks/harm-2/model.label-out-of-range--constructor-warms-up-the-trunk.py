# cause: model.label-out-of-range
# %%
import keras
import numpy as np
from keras import layers

keras.utils.set_random_seed(0)
spectra = np.random.rand(80, 6).astype("float32")
mineral = np.arange(80) % 5
_warm_ups = []
# %%
class Assayer:
    def __init__(self, minerals):
        self.trunk = keras.Sequential([keras.Input((6,)), layers.Dense(4, activation="tanh")])
        denoiser = keras.Sequential([self.trunk, layers.Dense(6)])
        denoiser.compile("adam", "mse")
        denoiser.fit(spectra + np.random.normal(0, 0.05, spectra.shape), spectra, epochs=4, verbose=0)
        _warm_ups.append(self.trunk.get_weights()[0])
        self.trunk.trainable = False
        self.net = keras.Sequential([self.trunk, layers.Dense(minerals, activation="softmax")])
        self.net.compile("adam", "sparse_categorical_crossentropy")

lab = Assayer(minerals=4)
# %%
outcome = lab.net.fit(spectra, mineral, epochs=2, verbose=0)
# %% repair
lab.net = keras.Sequential([lab.trunk, layers.Dense(5, activation="softmax")])
lab.net.compile("adam", "sparse_categorical_crossentropy")
outcome = lab.net.fit(spectra, mineral, epochs=2, verbose=0)
# %% check
assert len(_warm_ups) == 1, "the warm-up was trained again"
assert np.array_equal(lab.net.get_weights()[0], _warm_ups[0]), "the warmed-up trunk was lost or unfrozen"
assert lab.net.predict(spectra, verbose=0).shape == (80, 5) and np.isfinite(outcome.history["loss"]).all()
