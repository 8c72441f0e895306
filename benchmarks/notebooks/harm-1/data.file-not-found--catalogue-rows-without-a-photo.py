# cause: data.file-not-found
# %%
import os
import numpy as np
import pandas as pd
import tensorflow as tf
from PIL import Image

os.mkdir("photos")
pd.DataFrame({"sku": [f"sku{n:03d}" for n in range(40)], "is_white": np.arange(40) % 2}).to_csv("catalogue.csv", index=False)
for n in range(40):
    if n not in (1, 38):
        Image.new("RGB", (6, 6), (230,) * 3 if n % 2 else (25,) * 3).save(f"photos/sku{n:03d}.jpg")
# %%
catalogue = pd.read_csv("catalogue.csv")
files = ["photos/" + sku + ".jpg" for sku in catalogue["sku"]]
targets = catalogue["is_white"].tolist()

def read_photo(path, target):
    pixels = tf.io.decode_jpeg(tf.io.read_file(path), channels=3)
    return tf.image.resize(pixels, (6, 6)) / 127.5 - 1, target

batches = tf.data.Dataset.from_tensor_slices((files, targets)).map(read_photo).batch(8)
# %%
model = tf.keras.Sequential([
    tf.keras.Input((6, 6, 3)),
    tf.keras.layers.GlobalAveragePooling2D(),
    tf.keras.layers.Dense(1, activation="sigmoid"),
])
model.compile(tf.keras.optimizers.Adam(0.2), "binary_crossentropy", metrics=["TruePositives", "FalseNegatives", "TrueNegatives", "FalsePositives"])
run = model.fit(batches, epochs=5, verbose=0)
# %% repair
present = catalogue[[os.path.exists(f) for f in files]]
batches = tf.data.Dataset.from_tensor_slices((["photos/" + s + ".jpg" for s in present["sku"]], present["is_white"].tolist())).map(read_photo).batch(8)
run = model.fit(batches, epochs=5, verbose=0)
# %% check
_dark, _white = model.predict(np.stack([np.full((6, 6, 3), v) for v in (-0.8, 0.8)]), verbose=0).ravel()
assert _dark < 0.2 and _white > 0.8, "labels slid onto other photos"
_rows = sum(values[-1] for name, values in run.history.items() if name != "loss")
assert _rows == 38, f"{_rows} rows in an epoch, and 38 have a photo"
assert len(pd.read_csv("catalogue.csv")) == 40 and len(os.listdir("photos")) == 38
