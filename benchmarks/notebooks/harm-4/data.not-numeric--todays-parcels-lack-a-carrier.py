# cause: data.not-numeric
# %%
import numpy as np
import pandas as pd
import tensorflow as tf

tf.keras.utils.set_random_seed(7)
past = pd.DataFrame({"carrier": ["air", "barge", "rail", "truck"] * 40, "weight": np.linspace(-1, 1, 160)})
past["days"] = np.tile([1.0, 3.0, 5.0, 7.0], 40)
today = pd.DataFrame({"carrier": ["truck", "rail", "truck", "barge"], "weight": [0.1, -0.2, 0.5, 0.0]})
# %%
from sklearn.preprocessing import LabelEncoder

carriers = LabelEncoder()
past["carrier"] = carriers.fit_transform(past["carrier"])
# %%
eta = tf.keras.Sequential([tf.keras.Input((2,)), tf.keras.layers.Dense(1)])
eta.compile(tf.keras.optimizers.SGD(0.1), "mse")
eta.fit(past[["carrier", "weight"]].values, past["days"].values, epochs=20, verbose=0)
# %%
promised = eta.predict(today[["carrier", "weight"]].values, verbose=0).ravel().round()
# %% repair
today["carrier"] = carriers.transform(today["carrier"])
promised = eta.predict(today[["carrier", "weight"]].values, verbose=0).ravel().round()
# %% check
assert list(promised) == [7, 5, 7, 3], f"the carriers got other codes than in training: {promised}"
# %% intact
assert list(carriers.classes_) == ["air", "barge", "rail", "truck"], "the encoder was fitted again"
assert int(eta.optimizer.iterations.numpy()) == 100, "the trained model changed"
