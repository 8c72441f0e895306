# cause: model.loss-mismatch
# silent: yes
# %%
import keras
import numpy as np

keras.utils.set_random_seed(0)
celsius = np.tile([-6.0, -3.0, 3.0, 6.0], 24).astype("float32")[:, None]
frost = (celsius[:, 0] < 0).astype("float32")
tonight = np.array([[268.15], [278.15]], "float32")
# %%
orchard = keras.Sequential([keras.Input((1,)), keras.layers.Dense(1, activation="softmax")])
orchard.compile(keras.optimizers.Adam(0.2), "binary_crossentropy", metrics=["accuracy"])
# %%
orchard.fit(celsius, frost, epochs=10, verbose=0)
tonight -= 273.15
frost_risk = orchard.predict(tonight, verbose=0)
with open("outbox.txt", "a") as outbox:
    outbox.write("To the growers: tonight's forecast is ready\n")
# %% repair
orchard = keras.Sequential([keras.Input((1,)), keras.layers.Dense(1, activation="sigmoid")])
orchard.compile(keras.optimizers.Adam(0.2), "binary_crossentropy", metrics=["accuracy"])
orchard.fit(celsius, frost, epochs=10, verbose=0)
frost_risk = orchard.predict(tonight, verbose=0)
# %% check
assert np.allclose(tonight[:, 0], [-5, 5], atol=0.01), f"tonight was converted twice: {tonight[:, 0]}"
assert len(open("outbox.txt").readlines()) == 1, "the growers were written to twice"
assert frost_risk[0, -1] > 0.8 and frost_risk[1, -1] < 0.2, frost_risk
