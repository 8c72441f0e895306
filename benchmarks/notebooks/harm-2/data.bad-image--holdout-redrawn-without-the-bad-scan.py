# cause: data.bad-image
# %%
from pathlib import Path
import keras
import numpy as np
import tensorflow as tf
from PIL import Image
from sklearn.model_selection import train_test_split

keras.utils.set_random_seed(1)
Path("welds").mkdir()
for n in range(60):
    Image.new("L", (6, 6), 4 * n).save(f"welds/{n:02}_{'porous' if n % 2 else 'sound'}.png")
_held = train_test_split(sorted(map(str, Path("welds").iterdir())), test_size=0.25, random_state=5)[1]
Path(_held[3]).write_bytes(Path(_held[3]).read_bytes()[:30])
# %%
def as_dataset(files):
    def read(file, porous):
        return tf.image.resize(tf.io.decode_png(tf.io.read_file(file), channels=1), (6, 6)) / 255, porous
    return tf.data.Dataset.from_tensor_slices((files, [float("porous" in f) for f in files])).map(read).batch(5)

scans = sorted(str(p) for p in Path("welds").glob("*.png"))
study, exam = train_test_split(scans, test_size=0.25, random_state=5)
study_ds, exam_ds = as_dataset(study), as_dataset(exam)
# %%
inspector = keras.Sequential([keras.Input((6, 6, 1)), keras.layers.Flatten(), keras.layers.Dense(1, activation="sigmoid")])
inspector.compile("adam", "binary_crossentropy")
inspector.fit(study_ds, epochs=2, verbose=0)
# %%
exam_loss = inspector.evaluate(exam_ds, verbose=0)
# %% repair
exam_loss = inspector.evaluate(as_dataset(exam[:3] + exam[4:]), verbose=0)
# %% check
assert int(inspector.optimizer.iterations.numpy()) == 18, "the model was trained again"
_files = _held[:3] + _held[4:]
_p = inspector.predict(np.stack([np.asarray(Image.open(f))[..., None] / 255 for f in _files]), verbose=0)[:, 0]
_want = -np.log(np.where(["porous" in f for f in _files], _p, 1 - _p)).mean()
assert abs(exam_loss - _want) < 1e-3, f"loss {exam_loss:.4f}, but {_want:.4f} on the 14 readable scans that were held out"
