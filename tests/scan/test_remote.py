"""Paths with a scheme. `ram://`, TensorFlow's file system in memory, stands for a bucket."""

import numpy as np
import pytest
import tensorflow as tf
from data_files import broken, repaired

from gpudoctor.scan import ScanError, salvage, scan, undecodable
from gpudoctor.scan_command import run_scan

ROWS = [b"row %d" % number for number in range(3)]


def write_records(path, compression="", cut=0):
    with tf.io.TFRecordWriter(path, compression) as writer:
        for row in ROWS:
            writer.write(row)
    content = tf.io.read_file(path).numpy()
    tf.io.gfile.remove(path)
    tf.io.write_file(path, content[: len(content) - cut])


def read_records(paths, compression=""):
    return list(tf.data.TFRecordDataset(paths, compression).as_numpy_iterator())


@pytest.fixture
def bucket(tmp_path):
    root = f"ram://{tmp_path.name}"
    tf.io.gfile.makedirs(f"{root}/cats")
    tf.io.write_file(f"{root}/cats/good.png", tf.io.encode_png(np.zeros((4, 4, 3), "uint8")))
    tf.io.write_file(f"{root}/cats/bad.jpg", "<html>")
    tf.io.write_file(f"{root}/labels.csv", "a,b")
    write_records(f"{root}/shard")
    write_records(f"{root}/packed.tfrec", "GZIP")
    write_records(f"{root}/cut.tfrec", cut=1)
    return root


@pytest.fixture
def drop_connection(monkeypatch):
    """Make every read of one file fail, as a bucket's does."""
    read = tf.io.gfile.GFile.read

    def drop_connection(path):
        def failing_read(file, *size):
            if file.name == path:
                raise tf.errors.UnavailableError(None, None, "the connection was reset")
            return read(file, *size)

        monkeypatch.setattr(tf.io.gfile.GFile, "read", failing_read)

    return drop_connection


def test_a_folder_is_searched_to_any_depth(bucket):
    report = scan(bucket)
    assert [(file.path, file.damage[0].problem) for file in report.bad] == [
        (f"{bucket}/cats/bad.jpg", "holds HTML, not an image"),
        (f"{bucket}/cut.tfrec", "the file is cut short"),
    ]
    assert (len(report.files), report.skipped, report.to_dict()["records"]) == (5, 1, 8)


def test_a_glob_and_a_name_give_each_file_once_with_its_size_and_compression(bucket):
    report = scan([f"{bucket}/pa*.tfrec", f"{bucket}/packed.tfrec", f"{bucket}/shard"])
    assert [(file.compression, file.records) for file in report.files] == [("GZIP", 3), ("", 3)]
    assert report.files[1].size == sum(len(row) + 16 for row in ROWS)


@pytest.mark.parametrize(
    ("name", "message"),
    [("nope", "does not exist"), ("*.nope", "No file matches"), ("labels.csv", "Found no TFRecord")],
)
def test_paths_that_give_nothing_to_check(bucket, capsys, name, message):
    assert run_scan([f"{bucket}/{name}"]) == 2
    assert message in capsys.readouterr().err


def test_a_scheme_that_tensorflow_lacks_is_named():
    with pytest.raises(ScanError, match="cannot be listed: File system scheme 'remote' not implemented"):
        scan("remote://bucket/data")


def test_a_listing_that_is_refused_gives_the_reason(bucket, monkeypatch, capsys):
    def refuse(pattern):
        raise tf.errors.PermissionDeniedError(None, None, "the caller has no access")

    monkeypatch.setattr(tf.io.gfile, "glob", refuse)
    assert run_scan([f"{bucket}/*.tfrec"]) == 2
    assert "cannot be listed: the caller has no access" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["packed.tfrec", "cats/good.png"])
def test_a_read_that_fails_costs_only_its_own_file(bucket, drop_connection, name):
    drop_connection(f"{bucket}/{name}")
    report = scan([f"{bucket}/{name}", f"{bucket}/shard"])
    assert [file.damage[0].problem for file in report.bad] == ["cannot be read: the connection was reset"]
    assert report.complete and report.files[1].records == 3


def test_salvage_copies_only_the_damaged_file_and_leaves_the_original(bucket, tmp_path):
    before = tf.io.read_file(f"{bucket}/cut.tfrec").numpy()
    copy, sound = salvage([f"{bucket}/cut.tfrec", f"{bucket}/shard"], str(tmp_path))
    assert copy.startswith(str(tmp_path)) and sound == f"{bucket}/shard"
    assert read_records([copy, sound]) == ROWS[:2] + ROWS
    assert tf.io.read_file(f"{bucket}/cut.tfrec").numpy() == before


def test_salvage_leaves_no_file_out_for_a_read_that_fails(bucket, drop_connection):
    drop_connection(f"{bucket}/shard")
    with pytest.raises(OSError, match="shard cannot be read: the connection was reset"):
        salvage(f"{bucket}/shard")


def test_no_image_counts_as_unreadable_for_a_read_that_fails(bucket, drop_connection):
    drop_connection(f"{bucket}/cats/good.png")
    with pytest.raises(OSError, match="png cannot be read: the connection was reset"):
        undecodable(f"{bucket}/cats", "DecodeImage", 3)


UPLOAD = """
def upload(bucket):
    for path in glob.glob("data/*"):
        tf.io.write_file(f"{bucket}/{os.path.basename(path)}", tf.io.read_file(path))
        os.remove(path)
"""


def test_the_probe_finds_a_damaged_record_and_the_fix_keeps_the_others(notebook):
    found = repaired(
        notebook,
        "data.tfrecord-corrupt",
        UPLOAD + "write_records('data/0.tfrec'), write_records('data/1.tfrec')\n"
        "write_bytes('data/1.tfrec', b'\\xff', at=20)\nupload('ram://damaged')",
        "ds = tf.data.TFRecordDataset(sorted(tf.io.gfile.glob('ram://damaged/*.tfrec'))).map(parse)",
        "labels = [int(y) for _, y in ds]",
    )
    assert "`ram://damaged/1.tfrec` is damaged in record 0" in found.headline
    assert notebook.value("labels") == [*range(6), *range(1, 6)]


def test_the_probe_finds_the_compression(notebook):
    repaired(
        notebook,
        "data.tfrecord-compression",
        UPLOAD + "write_records('data/0.tfrec', compression='GZIP')\nupload('ram://packed')",
        "ds = tf.data.TFRecordDataset('ram://packed/0.tfrec').map(parse)",
        "labels = [int(y) for _, y in ds]",
    )
    assert notebook.value("labels") == list(range(6))


def test_the_probe_finds_a_bad_image_and_the_fix_drops_it_with_its_label(notebook):
    found = repaired(
        notebook,
        "data.bad-image",
        UPLOAD + "for n in range(4):\n    write_image(f'data/{n}.png', 10 * n)\n"
        "write_bytes('data/2.png', b'<html>')\nupload('ram://photos')",
        "paths, labels = [f'ram://photos/{n}.png' for n in range(4)], list(range(4))\n"
        "ds = tf.data.Dataset.from_tensor_slices((paths, labels))\n"
        "ds = ds.map(lambda path, label: (tf.io.decode_png(tf.io.read_file(path)), label)).batch(2)",
        "seen = pairs(ds)",
    )
    assert found.headline == "`ram://photos/2.png` holds HTML, not an image"
    assert notebook.value("seen") == [[0, 0], [10, 1], [30, 3]]


def test_a_path_with_an_unknown_scheme_is_not_corrected_to_a_local_one(notebook):
    found = broken(
        notebook,
        "data.file-not-found",
        "write_records('absent/0.tfrec')",
        "rows = list(tf.data.TFRecordDataset('remote://absent/0.tfrec'))",
        confidence="likely",
    )
    assert "remote" in found.headline and not any(fix.edits for fix in found.fixes)
