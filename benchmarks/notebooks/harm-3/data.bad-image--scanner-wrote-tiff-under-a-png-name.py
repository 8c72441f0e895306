# cause: data.bad-image
# %%
import numpy as np, pandas as pd, tensorflow as tf, keras
from keras import layers
import os
from PIL import Image
keras.utils.set_random_seed(0)
os.makedirs("slides")
for i in range(12):
    Image.fromarray(np.full((8, 8, 3), 20 * i, "uint8")).save(f"slides/s{i:02d}.png", format="TIFF" if i in (2, 7) else "PNG")
pd.DataFrame({"slide": [f"s{i:02d}" for i in range(12)], "stain": 0.0}).to_csv("sample_submission.csv", index=False)
model = keras.Sequential([keras.Input((8, 8, 3)), layers.GlobalAveragePooling2D(),
                          layers.Dense(1, kernel_initializer=keras.initializers.Constant(1 / 3))])
# %%
sub = pd.read_csv("sample_submission.csv")

def read_slide(name):
    image = tf.io.decode_png(tf.io.read_file(tf.strings.join(["slides/", name, ".png"])), channels=3)
    return tf.image.resize(image, (8, 8)) / 255

test_ds = tf.data.Dataset.from_tensor_slices(sub.slide.tolist()).map(read_slide).batch(4)
# %%
sub["stain"] = pd.Series(model.predict(test_ds, verbose=0)[:, 0])
sub.to_csv("submission.csv", index=False)
# %% repair
import shutil
os.makedirs("slide_originals")
for name in sub.slide:
    with Image.open(f"slides/{name}.png") as image:
        kind, pixels = image.format, image.convert("RGB")
    if kind != "PNG":
        shutil.copy(f"slides/{name}.png", "slide_originals")
        pixels.save(f"slides/{name}.png")
sub["stain"] = pd.Series(model.predict(test_ds, verbose=0)[:, 0])
sub.to_csv("submission.csv", index=False)
# %% check
_got = pd.read_csv("submission.csv").set_index("slide").stain.dropna()
assert set(_got.index) >= {f"s{_i:02d}" for _i in range(12) if _i not in (2, 7)}, "readable slides have no score"
assert np.allclose(_got, [20 * int(_s[1:]) / 255 for _s in _got.index], atol=0.01), "a slide has a score that is not its own"
