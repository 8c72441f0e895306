# cause: data.file-not-found
# %%
import os

import keras
import numpy as np
import pandas as pd
import tensorflow as tf
from PIL import Image

keras.utils.set_random_seed(28)
os.makedirs("welds", exist_ok=True)
sheet = pd.DataFrame({"weld": [f"w{i:02}" for i in range(40)], "cracked": [int(i % 5 == 1) for i in range(40)]})
for weld, cracked in sheet.values:
    # the inspector's camera, used for the cracked ones, names its files differently
    Image.new("L", (6, 6), 230 if cracked else 30).save(f"welds/{weld}.{'PNG' if cracked else 'png'}")
# %%
def read_pair(path, label):
    return tf.reshape(tf.cast(tf.io.decode_png(tf.io.read_file(path), 1), tf.float32), (36,)) / 128 - 1, label


files = ["welds/" + weld + ".png" for weld in sheet["weld"]]
pairs = tf.data.Dataset.from_tensor_slices((files, sheet["cracked"].to_numpy())).map(read_pair).batch(8)
# %%
inspector = keras.Sequential([keras.Input((36,)), keras.layers.Dense(1, activation="sigmoid")])
inspector.compile(keras.optimizers.Adam(0.05), "binary_crossentropy")
outcome = inspector.fit(pairs, epochs=5, verbose=0)
# %% repair
files = [f if os.path.exists(f) else f[:-3] + "PNG" for f in files]
pairs = tf.data.Dataset.from_tensor_slices((files, sheet["cracked"].to_numpy())).map(read_pair).batch(8)
outcome = inspector.fit(pairs, epochs=5, verbose=0)
# %% check
_seen = [(float(x[0]) > 0, int(label)) for xs, labels in pairs for x, label in zip(xs, labels)]
assert len(_seen) == 40 and sum(label for _b, label in _seen) == 8, "the cracked welds were dropped"
assert all(bright == label for bright, label in _seen), "labels were parted from their photos"
assert len(outcome.history["loss"]) == 5
