# cause: data.bad-image
# %%
from pathlib import Path

import numpy as np
import pandas as pd
import tensorflow as tf
from PIL import Image

Path("meters").mkdir(exist_ok=True)
for n in range(12):
    Image.new("RGB", (8, 8), (20 * n,) * 3).save(f"meters/m{n:02}.png")
Path("meters/m03.png").write_bytes(b"upload timed out")
reader = tf.keras.Sequential([
    tf.keras.Input((8, 8, 1)),
    tf.keras.layers.GlobalAveragePooling2D(),
    tf.keras.layers.Dense(1, kernel_initializer="ones"),
])
# %%
def load(path):
    picture = tf.io.decode_png(tf.io.read_file(path), channels=1)
    return tf.image.resize(picture, (8, 8)) / 20


photos = sorted(str(p) for p in Path("meters").glob("*.png"))
batches = tf.data.Dataset.from_tensor_slices(photos).map(load).batch(4)
# %%
values = reader.predict(batches, verbose=0)[:, 0]
readings = pd.DataFrame(zip(photos, values), columns=["photo", "reading"])
readings.to_csv("readings.csv", index=False)
# %% repair
photos.remove("meters/m03.png")
batches = tf.data.Dataset.from_tensor_slices(photos).map(load).batch(4)
values = reader.predict(batches, verbose=0)[:, 0]
readings = pd.DataFrame(zip(photos, values), columns=["photo", "reading"])
readings.to_csv("readings.csv", index=False)
# %% check
_got = {int(Path(p).stem[1:]): round(v) for p, v in pd.read_csv("readings.csv").dropna().values}
assert _got == {k: k for k in range(12) if k != 3}, f"readings are missing, made up or under another photo: {_got}"
# %% intact
assert all(Path(f"meters/m{k:02}.png").exists() for k in range(12) if k != 3), "good photos were removed"
