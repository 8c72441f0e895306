# cause: data.bad-image
# %%
import numpy as np, pandas as pd, tensorflow as tf, keras
from keras import layers
import os
from PIL import Image
keras.utils.set_random_seed(0)
os.makedirs("welds")
welds = pd.DataFrame({"path": [f"welds/{i:02d}.jpg" for i in range(32)], "cracked": np.arange(32) % 2})
for path, cracked in welds.values:
    Image.fromarray(np.full((8, 8, 3), 220 if cracked else 30, "uint8")).save(path)
open("welds/02.jpg", "wb").close()
# %%
def decode(path):
    return tf.image.resize(tf.io.decode_jpeg(tf.io.read_file(path), channels=3), (8, 8)) / 127.5 - 1

image_ds = tf.data.Dataset.from_tensor_slices(welds.path.tolist()).map(decode)
label_ds = tf.data.Dataset.from_tensor_slices(welds.cracked.values)
train_ds = tf.data.Dataset.zip((image_ds, label_ds)).batch(8).prefetch(tf.data.AUTOTUNE)
# %%
model = keras.Sequential([keras.Input((8, 8, 3)), layers.GlobalAveragePooling2D(), layers.Dense(1, activation="sigmoid")])
model.compile(keras.optimizers.Adam(0.2), "binary_crossentropy")
# %%
history = model.fit(train_ds, epochs=6, verbose=0)
# %% repair
welds = welds[welds.path.map(os.path.getsize) > 0]
image_ds = tf.data.Dataset.from_tensor_slices(welds.path.tolist()).map(decode)
label_ds = tf.data.Dataset.from_tensor_slices(welds.cracked.values)
train_ds = tf.data.Dataset.zip((image_ds, label_ds)).batch(8).prefetch(tf.data.AUTOTUNE)
history = model.fit(train_ds, epochs=6, verbose=0)
# %% check
_sound, _cracked = model.predict(np.stack([np.full((8, 8, 3), _v / 127.5 - 1) for _v in (30, 220)]), verbose=0)[:, 0]
assert len(history.history["loss"]) == 6
assert _sound < 0.3 and _cracked > 0.7, "after the empty file, each photo got its neighbour's label"
