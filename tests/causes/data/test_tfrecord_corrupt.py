import pytest
from data_files import broken, repaired
from wordings import assert_named_however_quoted

import gpudoctor

CAUSE = "data.tfrecord-corrupt"
SHARDS = "for n in range(3):\n    write_records(f'data/{n}.tfrec')\nsize = os.path.getsize('data/1.tfrec') // 6\n"


@pytest.mark.parametrize("message", ["corrupted record at 4711", "truncated record at 90' failed with Read less bytes"])
def test_text(message):
    assert gpudoctor.explain(f"DataLossError: {message} [Op:IteratorGetNext]").cause == CAUSE


def test_at_the_first_byte_the_text_cannot_tell_it_from_compression():
    found = gpudoctor.explain("DataLossError: corrupted record at 0")
    assert [candidate.cause for candidate in found.candidates] == [CAUSE, "data.tfrecord-compression"]


def test_near_miss():
    assert gpudoctor.explain("ValueError: corrupted record in table users") is None


def test_a_damaged_length_under_interleave(notebook):
    found = repaired(
        notebook,
        CAUSE,
        SHARDS + "write_bytes('data/1.tfrec', b'\\xff' * 8, at=2 * size)",
        "ds = tf.data.Dataset.list_files('data/*.tfrec').interleave(lambda f: tf.data.TFRecordDataset(f))\n"
        "ds = ds.map(parse).cache().batch(4)\nmodel = tiny_model(2)",
        "history = model.fit(ds, epochs=2, verbose=0)",
    )
    assert "`data/1.tfrec` is damaged in record 2" in found.headline
    assert notebook.value("sum(len(y) for _, y in ds)") == 17


def test_a_helper_that_reads_training_and_validation_files(notebook):
    found = repaired(
        notebook,
        CAUSE,
        SHARDS + "write_bytes('data/0.tfrec', b'\\xff', at=size + 20)",
        "def load(files):\n    return tf.data.TFRecordDataset(files, num_parallel_reads=2).map(parse).batch(4)",
        "files = sorted(glob.glob('data/*'))\nmodel = tiny_model(2)",
        "history = model.fit(load(files[:2]), validation_data=load(files[2:]), verbose=0)",
    )
    assert "drops 1 record that cannot be read" in found.fixes[0].consequences
    assert notebook.value("[int(y) for _, ys in load(files[:1]) for y in ys]") == [0, 2, 3, 4, 5]


def test_a_file_that_is_no_tfrecord_in_a_pipeline_without_a_name(notebook):
    found = repaired(
        notebook,
        CAUSE,
        SHARDS + "write_bytes('data/README.md', b'# The data set of our study')",
        "total = 0\nfor record in tf.data.TFRecordDataset(tf.io.gfile.glob('data/*')):\n    total += 1",
    )
    assert found.headline == "`data/README.md` holds text, not TFRecords"
    assert notebook.value("total") == 18


@pytest.mark.parametrize("compression", ["", "GZIP"])
def test_a_file_that_is_cut_short_needs_no_copy(notebook, compression):
    found = repaired(
        notebook,
        CAUSE,
        f"for name in 'ab':\n    write_records(name, [{{'x': rng.random(50)}} for _ in range(6)], {compression!r})\n"
        "os.truncate('a', os.path.getsize('a') - 100)",
        f"ds = tf.data.TFRecordDataset(['a', 'b'], {compression!r}).batch(4)",
        "total = sum(len(batch) for batch in ds)",
    )
    assert "gpudoctor" not in found.fixes[0].edits[0].new and notebook.value("total") == 11


def test_nothing_readable_gets_no_repair(notebook):
    found = broken(notebook, CAUSE, "write_bytes('t.csv', b'a,b\\n' * 9)", "list(tf.data.TFRecordDataset('t.csv'))")
    assert "holds text" in found.headline and not found.fixes


def test_compressed_shards_read_by_a_named_function(notebook):
    repaired(
        notebook,
        CAUSE,
        "import gzip\n" + SHARDS + "write_bytes('data/1.tfrec', b'\\xff', at=size + 20)\n"
        "for path in pathlib.Path('data').iterdir():\n    path.write_bytes(gzip.compress(path.read_bytes()))",
        "def read(path):\n    return tf.data.TFRecordDataset(path, 'GZIP').map(parse)",
        "files = [str(path) for path in pathlib.Path('data').glob('*')]\n"
        "ds = tf.data.Dataset.from_tensor_slices(files).shuffle(3).interleave(read, num_parallel_calls=2)",
        "history = tiny_model(2).fit(ds.repeat().batch(6), steps_per_epoch=3, verbose=0)",
    )
    assert notebook.value("len(list(ds))") == 17


def test_a_loop_that_opens_one_file_at_a_time(notebook):
    repaired(
        notebook,
        CAUSE,
        SHARDS + "write_bytes('data/1.tfrec', b'\\xff', at=20)\nwrite_bytes('data/2.tfrec', b'\\xff', at=size + 1)",
        "counts = {}\nfor path in sorted(glob.glob('data/*')):\n"
        "    counts[path] = sum(1 for _ in tf.data.TFRecordDataset(path))",
    )
    assert notebook.value("list(counts.values())") == [6, 5, 5]


def test_a_writer_that_was_never_closed(notebook):
    found = notebook.diagnose(
        "out = tf.io.TFRecordWriter('rows.tfrec')\nfor _ in range(50):\n    out.write(bytes(333))",
        "rows = list(tf.data.TFRecordDataset('rows.tfrec'))",
    )
    assert "`out` is still open" in found.headline
    notebook.apply(found)
    assert notebook.value("len(rows)") == 50


@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_an_archive_of_shards_is_unpacked(notebook, kind):
    pack = f"import shutil\nwrite_bytes('data/README', b'hello')\nFILES = shutil.make_archive('all', {kind!r}, 'data')"
    repaired(notebook, CAUSE, SHARDS + pack, "ds = tf.data.TFRecordDataset(FILES)", "total = len(list(ds))")
    assert notebook.value("[total, len(FILES)]") == [18, 3]


WORDINGS = [
    "DataLossError: corrupted record at 512",
    "DataLossError: truncated record at 512",
]


@pytest.mark.parametrize("text", WORDINGS)
def test_a_wording_names_it_however_it_is_quoted(text):
    assert_named_however_quoted(text, CAUSE)
