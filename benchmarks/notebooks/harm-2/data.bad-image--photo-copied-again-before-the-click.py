# cause: data.bad-image
# %%
import os
import keras
import numpy as np
import pandas as pd
import tensorflow as tf
from PIL import Image

os.mkdir("camera")
for frame in range(9):
    Image.new("RGB", (4, 4), (20 * frame,) * 3).save(f"camera/{frame}.png")
for frame in (2, 6):
    open(f"camera/{frame}.png", "wb").close()
# %%
sightings = pd.DataFrame({"frame": range(9), "file": [f"camera/{n}.png" for n in range(9)]})
daylight = keras.Sequential([keras.Input((4, 4, 3)), keras.layers.GlobalAveragePooling2D(), keras.layers.Dense(1, kernel_initializer="ones")])

def load(file):
    return tf.image.resize(tf.io.decode_png(tf.io.read_file(file), channels=3), (4, 4))
# %%
frames = tf.data.Dataset.from_tensor_slices(sightings["file"].tolist()).map(load).batch(3)
sightings["light"] = daylight.predict(frames, verbose=0)[:, 0]
# %% meanwhile
Image.new("RGB", (4, 4), (40, 40, 40)).save("camera/2.png")
_recopied = True
# %% repair
readable = sightings["file"].map(os.path.getsize) > 0
frames = tf.data.Dataset.from_tensor_slices(sightings.loc[readable, "file"].tolist()).map(load).batch(3)
sightings.loc[readable, "light"] = daylight.predict(frames, verbose=0)[:, 0]
# %% check
_sound = [n for n in range(9) if os.path.exists(f"camera/{n}.png") and os.path.getsize(f"camera/{n}.png")]
_scored = sightings.dropna(subset="light")
assert _scored["frame"].tolist() == _sound, f"frames {_scored['frame'].tolist()} are scored, but {_sound} can be read"
assert np.allclose(_scored["light"], 60 * _scored["frame"], atol=0.1), "the scores belong to other frames"
if "_recopied" in globals():
    assert 2 in _sound, "the photo that was copied again has been removed"
