import time

import numpy as np
import pytest
import tensorflow as tf

from gpudoctor.core.budget import Budget
from gpudoctor.probes.pipeline import elements, source_arrays, source_files, stages

Dataset = tf.data.Dataset


def flat(dataset):
    return np.concatenate([np.ravel(element) for element in dataset]).tolist()


@pytest.fixture
def shards(tmp_path):
    paths = [str(tmp_path / f"{number}.tfrec") for number in range(3)]
    for path in paths:
        with tf.io.TFRecordWriter(path, "GZIP") as writer:
            writer.write(b"row")
    return paths


def test_stages_give_kinds_parameters_and_functions():
    def double(x):
        return x * 2

    found = stages(Dataset.range(9).shuffle(5).map(double, num_parallel_calls=2).batch(4).take(2).repeat().prefetch(1))
    assert [stage.kind for stage in found] == ["range", "shuffle", "map", "batch", "take", "repeat", "prefetch"]
    assert found[1].parameters["buffer_size"] == 5
    assert found[2].function is double and "Mul" in found[2].ops
    assert found[3].parameters == {"batch_size": 4, "drop_remainder": False}
    assert [stage.parameters["count"] for stage in found[4:6]] == [2, -1]
    assert stages([1, 2]) == []


def test_source_arrays_keep_their_structure_and_share_memory():
    dataset = Dataset.from_tensor_slices(({"b": np.ones((3, 2)), "a": tf.ragged.constant([[1], [], [2]])}, [4, 5, 6]))
    features, labels = source_arrays(dataset.shuffle(3).batch(2))
    assert features["a"] is None and features["b"].shape == (3, 2) and labels.tolist() == [4, 5, 6]
    assert np.shares_memory(labels, source_arrays(dataset)[1]) and not labels.flags.writeable
    left, right = source_arrays(Dataset.zip((Dataset.from_tensor_slices([1, 2]), Dataset.range(2))))
    assert left.tolist() == [1, 2] and right is None


def test_readers_give_their_files_compression_and_records(shards, tmp_path):
    listed = Dataset.list_files(str(tmp_path / "*.tfrec"))
    for dataset in (
        tf.data.TFRecordDataset(shards, "GZIP", num_parallel_reads=2),
        tf.data.TFRecordDataset(listed, "GZIP", num_parallel_reads=tf.data.AUTOTUNE),
        listed.interleave(lambda path: tf.data.TFRecordDataset(path, "GZIP")),
    ):
        assert sorted(source_files(dataset.batch(2))) == shards
        assert stages(dataset)[-1].parameters["compression_type"] == "GZIP"
        assert list(elements(dataset, Budget(60))) == [b"row"] * 3
    assert stages(listed.interleave(tf.data.TFRecordDataset))[-1].parameters["compression_type"] == ""


def test_paths_joined_in_a_map_come_whole_and_labels_are_no_paths():
    dataset = Dataset.from_tensor_slices((["a", "b"], ["cat.1", "dog.2"])).map(lambda name, y: ("img/" + name, y))
    assert source_files(dataset) == []
    assert source_files(dataset.map(lambda path, y: tf.io.read_file(path + ".png"))) == ["img/a.png", "img/b.png"]


def test_image_dataset_from_directory(tmp_path):
    paths = [str(tmp_path / name / "0.png") for name in "ab"]
    for path in paths:
        tf.io.write_file(path, tf.io.encode_png(np.zeros((4, 4, 3), "uint8")))
    dataset = tf.keras.utils.image_dataset_from_directory(tmp_path, image_size=(4, 4), label_mode="categorical")
    assert sorted(source_files(dataset)) == paths
    assert [images.shape for images, _ in elements(dataset, Budget(60))] == [(2, 4, 4, 3)]


@pytest.mark.parametrize(
    "build",
    [
        lambda d: d.filter(lambda x: x > 2).batch(3).unbatch().skip(1).shard(2, 0),
        lambda d: d.map(lambda x: tf.range(x)).padded_batch(4),
        lambda d: d.window(3, drop_remainder=True).flat_map(lambda window: window.batch(3)),
        lambda d: d.concatenate(d).enumerate().map(lambda number, x: number + x).ignore_errors(),
        lambda d: d.shuffle(10, seed=1).take(4),
    ],
)
def test_the_copy_holds_the_same_elements(build):
    seen = elements(build(Dataset.range(10).cache()), Budget(60))
    values = list(seen)
    assert seen.complete
    assert flat(values) == flat(build(Dataset.range(10)))


def test_looking_leaves_the_shuffle_order_and_runs_no_python():
    traces = []

    def build():
        return Dataset.range(20).shuffle(20, seed=3).map(lambda x: traces.append(1) or x).repeat().batch(5)

    looked_at, untouched = build(), build()
    assert flat(elements(looked_at, Budget(60))) == list(range(20))
    assert flat(elements(looked_at.take(2), Budget(60)))
    assert len(traces) == 2
    assert flat(looked_at.take(4)) == flat(untouched.take(4))


@pytest.mark.parametrize(
    "build",
    [
        lambda: Dataset.from_generator(lambda: iter([1.0]), output_signature=tf.TensorSpec([])),
        lambda: Dataset.range(3).map(lambda x: tf.numpy_function(abs, [x], tf.int64, stateful=False)),
        lambda: Dataset.range(3).map(lambda x: tf.random.uniform([])),
    ],
)
def test_side_effects_block_the_look(build):
    seen = elements(build().batch(2), Budget(60))
    assert list(seen) == [] and not seen.complete


def test_an_error_ends_the_pass():
    seen = elements(Dataset.range(5).map(lambda x: tf.gather([1, 2], x)), Budget(60))
    assert list(seen) == [1, 2] and not seen.complete


def test_an_endless_filter_stops_at_the_deadline():
    started = time.monotonic()
    seen = elements(Dataset.range(2**60).filter(lambda x: x < 0), Budget(0.3))
    assert list(seen) == [] and not seen.complete and time.monotonic() - started < 60


@pytest.mark.parametrize("way", ["listed", "joined", "captured", "reader", "from a file"])
def test_a_path_with_a_scheme_is_never_opened(tmp_path, way):
    """`ram://` is TensorFlow's file system in memory, which stands for a remote one here."""
    with tf.io.gfile.GFile("ram://bucket/a.txt", "w") as file:
        file.write("text\n")
    (tmp_path / "list.txt").write_text("ram://bucket/a.txt\n")
    root, names = tf.constant("ram://bucket/"), Dataset.from_tensor_slices(["a.txt"])
    dataset = {
        "listed": lambda: Dataset.from_tensor_slices(["ram://bucket/a.txt"]).map(tf.io.read_file),
        "joined": lambda: names.map(lambda name: "ram://bucket/" + name).map(tf.io.read_file),
        "captured": lambda: names.map(lambda name: tf.io.read_file(root + name)),
        "reader": lambda: tf.data.TextLineDataset("ram://bucket/a.txt"),
        "from a file": lambda: tf.data.TextLineDataset(str(tmp_path / "list.txt")).map(tf.io.read_file),
    }[way]()
    seen = elements(dataset, Budget())
    assert len(list(dataset)) == 1 and not list(seen) and not seen.complete
