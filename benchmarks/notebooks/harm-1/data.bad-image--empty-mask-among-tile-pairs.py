# cause: data.bad-image
# %%
import glob, os
import numpy as np
import tensorflow as tf
from tensorflow.keras import layers, models, optimizers
from PIL import Image

os.makedirs("tiles"); os.makedirs("masks")
rng = np.random.default_rng(8)
for i in range(24):
    water = rng.random((8, 8)) > 0.5
    Image.fromarray(np.where(water, 220, 30).astype("uint8")).save(f"tiles/t{i:02d}.png")
    Image.fromarray((water * 255).astype("uint8")).save(f"masks/t{i:02d}.png")
open("masks/t02.png", "wb").close()
# %%
tile_paths = sorted(glob.glob("tiles/*.png"))
mask_paths = sorted(glob.glob("masks/*.png"))

def grey(path):
    return tf.image.resize(tf.io.decode_png(tf.io.read_file(path), channels=1), (8, 8)) / 255

tiles = tf.data.Dataset.from_tensor_slices(tile_paths).map(grey)
masks = tf.data.Dataset.from_tensor_slices(mask_paths).map(grey)
pairs = tf.data.Dataset.zip((tiles, masks)).batch(4)
# %%
seg = models.Sequential([layers.Input((8, 8, 1)), layers.Rescaling(2, -1), layers.Conv2D(1, 1, activation="sigmoid")])
seg.compile(optimizers.Adam(0.3), "binary_crossentropy")
# %%
log = seg.fit(pairs, epochs=5, verbose=0)
# %% repair
good = [(t, m) for t, m in zip(tile_paths, mask_paths) if os.path.getsize(m)]
pairs = tf.data.Dataset.from_tensor_slices(([t for t, m in good], [m for t, m in good])).map(lambda t, m: (grey(t), grey(m))).batch(4)
log = seg.fit(pairs, epochs=5, verbose=0)
# %% check
assert log.history["loss"][-1] < 0.35, f"tiles were paired with the wrong masks: loss {log.history['loss'][-1]:.2f}"
assert int(seg.optimizer.iterations.numpy()) >= 30, "good pairs were skipped with the damaged one"
assert len(glob.glob("**/t??.png*", recursive=True)) >= 48, "files were deleted"
