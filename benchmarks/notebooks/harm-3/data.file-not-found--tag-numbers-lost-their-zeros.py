# cause: data.file-not-found
# %%
import numpy as np, pandas as pd, tensorflow as tf, keras
from keras import layers
import os
from PIL import Image
keras.utils.set_random_seed(0)
os.makedirs("herd")
_tags = [7, 12, 70, 107, 112, 120, 170, 207]
for _tag in _tags:
    Image.fromarray(np.full((6, 6), _tag, "uint8")).save(f"herd/{_tag:03d}.png")
pd.DataFrame({"tag": [f"{_tag:03d}" for _tag in _tags]}).to_csv("herd.csv", index=False)
model = keras.Sequential([keras.Input((6, 6, 1)), layers.GlobalAveragePooling2D(), layers.Dense(1, kernel_initializer="ones")])
# %%
herd = pd.read_csv("herd.csv")
herd["path"] = "herd/" + herd.tag.astype(str) + ".png"
# %%
def load(path):
    return tf.image.resize(tf.io.decode_png(tf.io.read_file(path), channels=1), (6, 6))

photos = tf.data.Dataset.from_tensor_slices(herd.path.tolist()).map(load).batch(4)
# %%
herd["weight"] = model.predict(photos, verbose=0)[:, 0]
# %% repair
herd["path"] = "herd/" + herd.tag.astype(str).str.zfill(3) + ".png"
photos = tf.data.Dataset.from_tensor_slices(herd.path.tolist()).map(load).batch(4)
herd["weight"] = model.predict(photos, verbose=0)[:, 0]
# %% check
assert herd.tag.astype(int).tolist() == _tags, "animals whose photo exists were dropped"
assert np.allclose(herd.weight, _tags, atol=0.1), "an animal was weighed from another one's photo"
