"""What the tests of the causes about files share."""

SETUP = """
import glob, os, pathlib, struct, wave
import pandas as pd
from PIL import Image

def feature(value):
    values = list(np.ravel(value)) if not isinstance(value, bytes) else [value]
    if isinstance(value, bytes):
        return tf.train.Feature(bytes_list=tf.train.BytesList(value=values))
    if isinstance(values[0], np.floating):
        return tf.train.Feature(float_list=tf.train.FloatList(value=values))
    return tf.train.Feature(int64_list=tf.train.Int64List(value=values))

def write_records(path, rows=6, compression=""):
    os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
    rows = [{"x": [float(i)] * 2, "y": i} for i in range(rows)] if isinstance(rows, int) else rows
    with tf.io.TFRecordWriter(path, compression) as writer:
        for row in rows:
            features = tf.train.Features(feature={key: feature(value) for key, value in row.items()})
            writer.write(tf.train.Example(features=features).SerializeToString())

def write_image(path, shade, kind=None):
    os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
    Image.new("RGB", (8, 8), (shade,) * 3).save(path, kind)

def write_bytes(path, data, at=0):
    with open(path, "r+b" if at else "wb") as file:
        file.seek(at)
        file.write(data)

def parse(record):
    spec = {"x": tf.io.FixedLenFeature([2], tf.float32), "y": tf.io.FixedLenFeature([], tf.int64)}
    row = tf.io.parse_single_example(record, spec)
    return row["x"], row["y"]

def tiny_model(*shape):
    model = keras.Sequential([keras.Input(shape), layers.Flatten(), layers.Dense(1)])
    model.compile(keras.optimizers.SGD(0.0), "mse")
    return model

def pairs(dataset):
    "The shade and the label of each image."
    return sorted([int(np.ravel(x)[0]), int(y)] for xs, ys in dataset for x, y in zip(xs, ys))
"""


def broken(notebook, cause, *cells, confidence="confirmed"):
    """The diagnosis of the last cell. The first cell makes the files."""
    found = notebook.diagnose(SETUP, *cells)
    assert (found.cause, found.confidence) == (cause, confidence), found.text
    return found


def repaired(notebook, cause, *cells, confidence="confirmed"):
    """The same, after its first fix has run and left every file as it was."""
    found = broken(notebook, cause, *cells, confidence=confidence)
    before = {path: path.read_bytes() for path in notebook.folder.rglob("*") if path.is_file()}
    print(found.text)  # pytest shows it if the fix fails
    assert found.fixes and found.fixes[0].kind == "repair", found.text
    notebook.apply(found)
    assert all(path.read_bytes() == data for path, data in before.items())
    return found


# Twelve images with a table. Each image's shade is its id, and its label is that modulo 3.
PHOTOS = """
import glob, math, os, pathlib
from PIL import Image
os.makedirs("train"), os.makedirs("test")
for number in range(101, 117):
    Image.new("RGB", (8, 8), (number,) * 3).save(f"{'train' if number < 113 else 'test'}/{number}.png")
df = pd.DataFrame({"id": range(101, 113)})
df["label"], df["stem"] = df.id % 3, df.id.astype(str)
df["file"], df["kind"] = df.stem + ".png", df.label.map(dict(enumerate("abc")))
test_df = pd.DataFrame({"stem": ["113", "114", "115", "116"]})
test_df["file"] = test_df.stem + ".png"

def classifier(classes=3, loss="sparse_categorical_crossentropy"):
    model = stack((8, 8, 3), layers.Flatten(), layers.Rescaling(1 / 255), layers.Dense(classes, activation="softmax"))
    model.compile("sgd", loss)
    return model

def seen(*generators):
    "The shade and the label of each image."
    batches = [generator[index] for generator in generators for index in range(len(generator))]
    return sorted((int(np.ravel(x)[0]), int(y)) for xs, ys in batches for x, y in zip(xs, ys))

def photos(*without):
    return [(number, number % 3) for number in range(101, 113) if number not in without]
"""
