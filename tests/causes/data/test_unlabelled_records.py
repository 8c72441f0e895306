"""Test records without the target, for which the notebook already has a reader."""

from data_files import SETUP
from scenarios import Scenario, each

RECORDS = (
    SETUP
    + """
write_records("train.tfrec", [{"x": [float(n)] * 2, "target": n % 2, "id": b"a%d" % n} for n in range(6)])
write_records("test.tfrec", [{"x": [float(n)] * 2, "id": b"b%d" % n} for n in range(4)])
TRAIN, TEST = ["train.tfrec"], ["test.tfrec"]
model = stack((2,), layers.Flatten())
"""
)
TWO_READERS = """
def labelled(record):
    row = tf.io.parse_single_example(record, {"x": tf.io.FixedLenFeature([2], tf.float32),
                                              "target": tf.io.FixedLenFeature([], tf.int64)})
    return row["x"], row["target"]
def unlabelled(record):
    row = tf.io.parse_single_example(record, {"x": tf.io.FixedLenFeature([2], tf.float32),
                                              "id": tf.io.FixedLenFeature([], tf.string)})
    return row["x"], row["id"]
"""
ONE_READER = """
def read(record, labeled=True):
    if labeled:
        spec = {"x": tf.io.FixedLenFeature([2], tf.float32), "target": tf.io.FixedLenFeature([], tf.int64)}
    else:
        spec = {"x": tf.io.FixedLenFeature([2], tf.float32), "id": tf.io.FixedLenFeature([], tf.string)}
    row = tf.io.parse_single_example(record, spec)
    return row["x"], row["target" if labeled else "id"]
"""
PREDICT = """
--
found = model.predict(test.map(lambda x, name: x))
ids = [name.decode() for _, name in test.unbatch().as_numpy_iterator()]
"""
LINED_UP = (
    "found[:, 0].tolist() == [0, 1, 2, 3] and ids == ['b0', 'b1', 'b2', 'b3']"
    " and sorted(int(y) for _, y in train.unbatch()) == [0, 0, 0, 1, 1, 1]"
)


def records(cells):
    return Scenario(cells + PREDICT, "`target`|reader for unlabelled data", LINED_UP, RECORDS)


SCENARIOS = {
    "a switch that is left at its default": records(
        TWO_READERS
        + """
def load(files, labeled=True, shuffle=True):
    ds = tf.data.TFRecordDataset(files).map(labelled if labeled else unlabelled)
    return (ds.shuffle(9) if shuffle else ds).batch(2)
train, test = load(TRAIN), load(TEST)"""
    ),
    "a switch that a shared helper does not pass on": records(
        TWO_READERS
        + """
def load(files, is_test=False):
    ds = tf.data.TFRecordDataset(files)
    if not is_test:
        return ds.map(labelled)
    return ds.map(unlabelled)
def batches(files):
    return load(files).batch(2)
train = batches(TRAIN)
test = batches(TEST)"""
    ),
    "a switch in the reader, through a lambda": records(
        ONE_READER
        + """
def load(files, labeled):
    return tf.data.TFRecordDataset(files).map(lambda record: read(record, labeled)).batch(2)
train, test = load(TRAIN, True), load(TEST, True)"""
    ),
    "a switch in the reader, through partial": records(
        ONE_READER
        + """
from functools import partial
def load(files, labeled=True):
    return tf.data.TFRecordDataset(files).map(partial(read, labeled=labeled)).batch(2)
def test_set():
    return load(tf.io.gfile.glob("test*.tfrec"))
train = load(TRAIN)
test = test_set()"""
    ),
    "a switch in a reader that is mapped as it is": records(
        ONE_READER
        + """
train = tf.data.TFRecordDataset(TRAIN).map(read).batch(2)
test = tf.data.TFRecordDataset(TEST).map(read).batch(2)"""
    ),
    "the other reader is never used": records(
        TWO_READERS
        + """
def load(files):
    return tf.data.TFRecordDataset(files).map(labelled).batch(2)
train = load(TRAIN)
test = load(TEST)"""
    ),
}


@each(SCENARIOS)
def test_the_notebooks_own_reader_is_used(notebook, scenario):
    scenario.play(notebook, "data.feature-spec")
