# cause: model.weights-mismatch
# %%
import numpy as np
import keras
from keras import layers

spectra = np.random.default_rng(15).random((10, 6)).astype("float32")
_published = keras.Sequential([keras.Input((6,)), layers.Dense(12, activation="tanh"), layers.Dense(3)])
_published.save_weights("spectra_encoder.weights.h5")
_expected = _published.predict(spectra, verbose=0)
# %%
def build_encoder(width=8, code=3):
    return keras.Sequential([keras.Input((6,)), layers.Dense(width, activation="tanh"), layers.Dense(code)])

hparams = dict(width=16, code=3)
# %%
encoder = build_encoder(**hparams)
encoder.load_weights("spectra_encoder.weights.h5")
embedded = encoder.predict(spectra, verbose=0)
# %% repair
hparams["width"] = 12
encoder = build_encoder(**hparams)
encoder.load_weights("spectra_encoder.weights.h5")
embedded = encoder.predict(spectra, verbose=0)
# %% check
assert np.allclose(embedded, _expected, atol=1e-5), "the embeddings come from random weights"
