# cause: data.not-numeric
# %%
import io
import keras
import numpy as np
import pandas as pd

keras.utils.set_random_seed(0)
export = "rent;rooms;deposit\n" + "1.250;2;3\n980,50;2;2\n2.400;2;6\n1.075,25;2;2\n640;2;1\n" * 8
flats = pd.read_csv(io.StringIO(export), sep=";")
# %%
letting = keras.Sequential([keras.Input((2,)), keras.layers.BatchNormalization(momentum=0.0), keras.layers.Dense(1)])
letting.compile("adam", "mae")
# %%
letting.fit(flats[["rent", "rooms"]], flats["deposit"], batch_size=40, epochs=2, verbose=0)
# %% repair
flats["rent"] = flats["rent"].str.replace(".", "", regex=False).str.replace(",", ".").astype(float)
letting.fit(flats[["rent", "rooms"]], flats["deposit"], batch_size=40, epochs=2, verbose=0)
# %% check
_mean = float(letting.layers[0].moving_mean.numpy()[0])
assert abs(_mean - np.mean([1250, 980.5, 2400, 1075.25, 640])) < 0.05, f"the model saw a mean rent of {_mean:.2f}, not 1269.15"
