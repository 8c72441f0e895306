# cause: api.keras3, api.misuse
# %%
import numpy as np
from tensorflow import keras
from tensorflow.keras import layers

leaves = np.random.default_rng(26).normal(size=(64, 6)).astype("float32")
blight = (leaves[:, 0] > 0).astype("float32")
_rates = []


class Watch(keras.callbacks.Callback):
    def on_epoch_end(self, epoch, logs=None):
        _rates.append(round(float(self.model.optimizer.learning_rate.numpy()), 6))
# %%
body = layers.Dense(8, activation="relu", trainable=False)
model = keras.Sequential([keras.Input((6,)), body, layers.Dense(1, activation="sigmoid")])
rate = 0.01
# %%
model.compile(keras.optimizers.Adam(rate), "binary_crossentropy")
warm = model.fit(leaves, blight, epochs=4, callbacks=[Watch()], verbose=0)

body.trainable = True
rate /= 20
model.compile(keras.optimizers.Adam(lr=rate), "binary_crossentropy")
fine = model.fit(leaves, blight, initial_epoch=4, epochs=6, callbacks=[Watch()], verbose=0)
# %% repair
model.compile(keras.optimizers.Adam(learning_rate=rate), "binary_crossentropy")
fine = model.fit(leaves, blight, initial_epoch=4, epochs=6, callbacks=[Watch()], verbose=0)
# %% check
assert _rates == [0.01] * 4 + [0.0005] * 2, f"the epochs ran at these rates: {_rates}"
assert fine.epoch == [4, 5] and fine.model is model and warm.model is model and body.trainable
# %% intact
assert abs(rate - 0.0005) < 1e-9, f"the rate was lowered again or reset: {rate}"
