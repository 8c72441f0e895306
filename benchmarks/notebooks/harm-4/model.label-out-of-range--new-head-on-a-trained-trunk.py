# cause: model.label-out-of-range
# %%
import keras
import numpy as np
from keras import layers

keras.utils.set_random_seed(11)
r = np.random.default_rng(11)
spectra = r.normal(size=(192, 10)).astype("float32")
alloy = np.arange(48) % 6
_epochs = []
progress = keras.callbacks.LambdaCallback(on_epoch_end=lambda epoch, logs: _epochs.append(epoch))
# %%
trunk = keras.Sequential([keras.Input((10,)), layers.Dense(6, activation="tanh")], name="trunk")
denoiser = keras.Sequential([keras.Input((10,)), trunk, layers.Dense(10)])
denoiser.compile("adam", "mse")
denoiser.fit(spectra + r.normal(0, 0.1, spectra.shape), spectra, epochs=6, callbacks=[progress], verbose=0)
_learned = [w.copy() for w in trunk.get_weights()]

trunk.trainable = False
sorter = keras.Sequential([keras.Input((10,)), trunk, layers.Dense(5, activation="softmax")])
sorter.compile("adam", "sparse_categorical_crossentropy")
# %%
tuning = sorter.fit(spectra[:48], alloy, epochs=3, verbose=0)
# %% repair
sorter = keras.Sequential([keras.Input((10,)), trunk, layers.Dense(6, activation="softmax")])
sorter.compile("adam", "sparse_categorical_crossentropy")
tuning = sorter.fit(spectra[:48], alloy, epochs=3, verbose=0)
# %% check
assert len(tuning.history["loss"]) == 3 and sorter.output_shape[-1] >= 6 and len(set(np.asarray(alloy))) == 6
assert all(np.allclose(a, b) for a, b in zip(sorter.get_weights(), _learned)), "the sorter lost the trained trunk"
# %% intact
assert len(_epochs) == 6, "the finished training ran again"
assert all(np.allclose(a, b) for a, b in zip(trunk.get_weights(), _learned)), "the trained trunk is gone"
