import pytest
from data_files import SETUP as FILES
from data_files import broken, repaired
from gpu_errors import cause_of
from scenarios import Scenario, each
from wordings import assert_named_however_quoted

import gpudoctor

CAUSE = "data.feature-spec"
READ = "ds = tf.data.TFRecordDataset('a.tfrec').map(parse).batch(4)"
TAKE = "x, y = [part.numpy() for part in next(iter(ds))]"
TEXT_RECORD = """
with tf.io.TFRecordWriter("a.tfrec") as file:
    held = tf.train.Feature(bytes_list=tf.train.BytesList(value=[b"case-7"]))
    file.write(tf.train.Example(features={{"feature": {{"{0}": held}}}}).SerializeToString())
def parse(record):
    return tf.io.parse_single_example(record, {{"{0}": tf.io.FixedLenFeature([], tf.int64)}})["{0}"]
"""
READ_PARSED = 'out = list(tf.data.TFRecordDataset("a.tfrec").map(parse).as_numpy_iterator())'
SCENARIOS = {
    "another_key_and_images_of_another_size": Scenario(
        """
        write_records("a.tfrec", [{"png": tf.io.encode_png(np.full((4, 4, 3), 255, "uint8")).numpy(), "class": 1}])
        def parse(record):
            spec = {"png": tf.io.FixedLenFeature([], tf.string), "label": tf.io.FixedLenFeature([], tf.int64)}
            stored = tf.io.parse_single_example(record, spec)
            image = tf.reshape(tf.io.decode_png(stored["png"], 3), (6, 6, 3))
            return tf.image.convert_image_dtype(image, tf.float32), stored["label"]
        --
        out = list(tf.data.TFRecordDataset("a.tfrec").map(parse).as_numpy_iterator())
        """,
        "the records hold 4 by 4",
        "out[0][0].shape == (6, 6, 3) and out[0][0].max() == 1",
        FILES,
    ),
    "images_stored_with_another_side": Scenario(
        """
        write_records("a.tfrec", [{"image": np.ones(48)}])
        SIDE = 8
        spec = {"image": tf.io.FixedLenFeature([SIDE, SIDE, 3], tf.float32)}
        --
        out = [tf.io.parse_single_example(raw, spec)["image"] for raw in tf.data.TFRecordDataset("a.tfrec")]
        """,
        "holds 48 values",
        "out[0].shape == (4, 4, 3) and SIDE == 4",
        FILES,
    ),
    "a_spec_made_in_a_loop": Scenario(
        """
        write_records("a.tfrec", [{"age": 0.5, "rooms": 1}])
        spec = {name: tf.io.FixedLenFeature([], tf.float32) for name in ("age", "rooms")}
        --
        out = [tf.io.parse_single_example(raw, spec)["rooms"] for raw in tf.data.TFRecordDataset("a.tfrec")]
        """,
        "stored as int64",
        "out == [1]",
        FILES,
    ),
    "a_serialized_tensor_read_as_raw_bytes": Scenario(
        """
        write_records("a.tfrec", [{"row": tf.io.serialize_tensor(X[0, :3]).numpy() }])
        def read(record):
            stored = tf.io.parse_single_example(record, {"row": tf.io.FixedLenFeature([], tf.string)})
            return tf.io.decode_raw(stored["row"], tf.float64)
        --
        out = list(tf.data.TFRecordDataset("a.tfrec").map(read))
        """,
        "serialized float32 tensor",
        "np.array_equal(out, X[:1, :3])",
        FILES,
    ),
    "images_stored_with_other_channels": Scenario(
        """
        write_records("a.tfrec", [{"image": np.ones(16)}])
        spec = {}
        spec["image"] = tf.io.FixedLenFeature([4, 4, 3], tf.float32)
        --
        out = [tf.io.parse_single_example(raw, spec)["image"] for raw in tf.data.TFRecordDataset("a.tfrec")]
        """,
        "holds 16 values",
        "out[0].shape == (4, 4, 1)",
        FILES,
    ),
    "a_default_of_the_wrong_type": Scenario(
        """
        write_records("a.tfrec", [{"rooms": 1}])
        spec = {"rooms": tf.io.FixedLenFeature([], tf.float32, default_value=0.0)}
        --
        out = [tf.io.parse_single_example(raw, spec)["rooms"] for raw in tf.data.TFRecordDataset("a.tfrec")]
        """,
        "stored as int64",
        "out == [1]",
        FILES,
    ),
    "an id as text": Scenario(READ_PARSED, "stored as string", 'out == [b"case-7"]', TEXT_RECORD.format("case_id")),
    "a label as text": Scenario(READ_PARSED, "stored as string", None, TEXT_RECORD.format("label")),
}


def rows(row):
    return f"write_records('a.tfrec', [{row} for i in range(4)])"


def test_text_gives_the_numbers():
    found = gpudoctor.explain(
        "InvalidArgumentError: Name: <unknown>, Key: bbox, Index: 0.  Number of float values != expected.  "
        "Values size: 8 but output shape: [4]"
    )
    assert found.cause == CAUSE and found.headline.startswith("`bbox` holds 8 values")


def test_near_miss():
    assert gpudoctor.explain("KeyError: 'Feature: label'") is None


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ("{'x': [i, 7], 'y': float(i)}", [3, 7]),
        ("{'x': [0.5, i, 1], 'y': i}", [0.5, 3, 1]),
        ("{'x': [0.5] * (4 - i), 'y': i}", [0.5, 0, 0, 0]),
        ("{'x': [0.5, i], 'target': i, 'id': 9}", [0.5, 3]),
        ("{'x': tf.io.serialize_tensor([0.5, i]).numpy(), 'y': str(i).encode()}", [0.5, 3]),
        ("{'x': np.array([0.5, i]).tobytes(), 'y': i}", [0.5, 3]),
        ("{'y': i, **({'x': [0.5, 1]} if i < 3 else {})}", [0, 0]),
    ],
    ids=["two types", "length", "varying length", "key", "serialized", "raw bytes", "optional"],
)
@pytest.mark.cards_vary
def test_the_spec_follows_the_records(notebook, row, expected):
    repaired(notebook, CAUSE, rows(row), READ, TAKE)
    assert notebook.value("[x[3], y, x.dtype.name, y.dtype.name]") == [expected, [0, 1, 2, 3], "float32", "int64"]


def test_padding_keeps_the_options_of_batch(notebook):
    read = READ.replace("batch(4)", "batch(3, True, num_parallel_calls=2)")
    repaired(notebook, CAUSE, rows("{'x': [0.5] * (4 - i), 'y': i}"), read, TAKE)
    assert notebook.value("[x[2], len(list(ds))]") == [[0.5, 0.5, 0, 0], 1]


def test_a_length_that_also_sizes_the_model(notebook):
    found = repaired(
        notebook,
        CAUSE,
        rows("{'x': rng.random(5), 'y': i}"),
        "WIDTH = 3\nSPEC = {'x': tf.io.FixedLenFeature([WIDTH], tf.float32), 'y': tf.io.FixedLenFeature([], tf.int64)}",
        "ds = tf.data.TFRecordDataset('a.tfrec').batch(2).map(lambda batch: tf.io.parse_example(batch, SPEC))\n"
        "ds = ds.map(lambda row: (row['x'], row['y']))\nmodel = tiny_model(WIDTH)",
        "history = model.fit(ds, verbose=0)",
    )
    assert found.headline == "`x` holds 5 values, but the spec asks for [3]"
    assert notebook.value("model.input_shape") == [None, 5]


def test_a_missing_label_is_never_made_up(notebook):
    found = broken(notebook, CAUSE, rows("{'x': [0.5, i], 'id': i}"), READ, TAKE)
    assert found.fixes[0].kind == "investigate" and "float_list" in notebook.apply(found).stream()


def test_records_without_a_label_are_dropped_from_training(notebook):
    row = "{'x': [0.5, i], **({'y': i} if i else {})}"
    found = repaired(notebook, CAUSE, rows(row), READ, "history = tiny_model(2).fit(ds, verbose=0)")
    assert "drops 1 record without `y`" in found.fixes[0].consequences
    assert notebook.value("next(iter(ds))[1]") == [1, 2, 3]


def test_predicting_needs_no_label(notebook):
    repaired(notebook, CAUSE, rows("{'x': [0.5, i], 'id': i}"), READ, "scores = tiny_model(2).predict(ds, verbose=0)")
    assert notebook.value("len(scores)") == 4


def test_a_tensor_serialized_with_another_dtype(notebook):
    repaired(
        notebook,
        CAUSE,
        "ds = tf.data.Dataset.from_tensors(tf.io.serialize_tensor(np.array([0.5, 2])))",
        "ds = ds.map(lambda record: tf.io.parse_tensor(record, out_type=tf.float32))",
        "x = next(iter(ds))",
        confidence="likely",
    )
    assert notebook.value("[x, x.dtype.name]") == [[0.5, 2], "float32"]


def test_a_renamed_key_that_another_function_takes_out(notebook):
    repaired(
        notebook,
        CAUSE,
        rows("{'image/width': 8 * i, 'image/class': i}"),
        "SPEC = {'width': tf.io.FixedLenFeature([], tf.int64), 'label': tf.io.FixedLenFeature([], tf.int64)}\n"
        "ds = tf.data.TFRecordDataset('a.tfrec').map(lambda record: tf.io.parse_single_example(record, SPEC))",
        "ds = ds.map(lambda row: (row['width'], row['label'])).batch(4)",
        TAKE,
    )
    assert notebook.value("[x, y]") == [[0, 8, 16, 24], [0, 1, 2, 3]]


@pytest.mark.parametrize(
    ("function", "last"), [("parse", [3, 3]), ("lambda r: (tf.reshape(parse(r)[0], [2, 1]), 0)", [[3], [3]])]
)
def test_a_parser_for_one_record_after_batch(notebook, function, last):
    batched = "write_records('a.tfrec')\nds = tf.data.TFRecordDataset('a.tfrec').batch(4)"
    repaired(notebook, CAUSE, batched, f"ds = ds.map({function})\n{TAKE}", confidence="likely")
    assert notebook.value("x[3]") == last


def test_the_parser_is_given_file_names(notebook):
    listed = "ds = tf.data.Dataset.list_files('*.tfrec').map(parse).batch(4)"
    repaired(notebook, CAUSE, "write_records('a.tfrec', 4, 'GZIP')", listed, TAKE, confidence="likely")
    assert notebook.value("y") == [0, 1, 2, 3]


@pytest.mark.parametrize(("dtype", "reader"), [("uint8", "decode_raw"), ("float64", "parse_tensor")])
def test_raw_bytes_are_read_as_they_were_written(notebook, dtype, reader):
    read = f"""
        def load(record):
            row = tf.io.parse_single_example(record, {{'x': tf.io.FixedLenFeature([], tf.string)}})
            return tf.reshape(tf.io.{reader}(row['x'], tf.float32), [3])
        """
    write = rows(f"{{'x': np.array([1, 2, i], {dtype!r}).tobytes()}}")
    repaired(notebook, CAUSE, write, read, "got = list(tf.data.TFRecordDataset('a.tfrec').map(load))")
    assert notebook.value("[got[3], got[3].dtype.name]") == [[1, 2, 3], "float32"]


@each(SCENARIOS)
def test_the_first_fix_does_the_work(notebook, scenario):
    scenario.play(notebook, CAUSE)


def test_records_that_are_no_examples(notebook):
    found = notebook.diagnose(
        FILES,
        """
        with tf.io.TFRecordWriter("a.tfrec") as writer:
            writer.write(b"plain text")
        """,
        'list(tf.data.TFRecordDataset("a.tfrec").map(parse))',
    )
    assert (found.cause, found.confidence, found.fixes) == (CAUSE, "confirmed", [])
    assert "no `tf.train.Example`" in found.text


EXCERPTS = [
    "Traceback (most recent call last):\n"
    '  File "run.py", line 8, in <module>\n'
    "    go()\n"
    '  File "/env/lib/python3.10/site-packages/keras/src/utils/traceback_utils.py", line 70, in '
    "error_handler\n"
    "    raise e\n"
    "google.protobuf.message.DecodeError: Error parsing message with type 'tensorflow.Example'",
]


@pytest.mark.parametrize("text", EXCERPTS)
def test_an_excerpt_names_it(text):
    assert cause_of(text) == CAUSE


WORDINGS = [
    "InvalidArgumentError: Input to DecodeRaw has length 13 that is not a multiple of 4, the size of float",
    "InvalidArgumentError: Could not parse `serialized` as TensorProto: 'abc'",
]


@pytest.mark.parametrize("text", WORDINGS)
def test_a_wording_names_it_however_it_is_quoted(text):
    assert_named_however_quoted(text, CAUSE)
