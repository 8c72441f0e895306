import pytest
from gpu_errors import cause_of
from scenarios import REGRESSOR, Scenario, each
from wordings import assert_named_however_quoted

import gpudoctor

SETUP = "X = rng.random((5, 4)).astype('float32')\nDataset, Spec = tf.data.Dataset, tf.TensorSpec\n"
CAUSE = "data.python-callback"
THREE_PARTS = """
def samples():
    for number in range(20):
        yield X[number], y[number], {}
weights, spec = np.ones(20), (tf.TensorSpec((4,)), tf.TensorSpec(()))
ds = tf.data.Dataset.from_generator(samples, output_signature=spec).batch(5)
"""
SCENARIOS = {
    "a_generator_object": Scenario(
        """
        def rows():
            yield from X
        made = rows()
        --
        ds = tf.data.Dataset.from_generator(made, output_signature=tf.TensorSpec((4,)))
        """,
        "needs a function",
        "len(list(ds)) == len(list(ds)) == 20",
        confidence="likely",
    ),
    "a_missing_channel_axis": Scenario(
        """
        def greys():
            for image in images:
                yield image[..., 0]
        --
        out = list(tf.data.Dataset.from_generator(greys, output_signature=tf.TensorSpec((8, 8, 1))))
        """,
        "yields shape (8, 8)",
        "np.array_equal(out, images[..., :1])",
        confidence="likely",
    ),
    "images_larger_than_the_model_takes": Scenario(
        """
        def photos():
            for image in images:
                yield image
        model = stack((4, 4, 3), layers.Flatten())
        ds = tf.data.Dataset.from_generator(photos, output_signature=tf.TensorSpec((4, 4, 3))).batch(5)
        --
        out = model.predict(ds)
        """,
        "resizes the images",
        "out.shape == (20, 48)",
        confidence="likely",
    ),
    "batches_declared_as_samples": Scenario(
        """
        def batches():
            yield X, y
        --
        out = list(tf.data.Dataset.from_generator(batches, (tf.float32, tf.int64), ((4,), ())))
        """,
        "output_shapes",
        "np.array_equal(out[0][0], X) and np.array_equal(out[0][1], y)",
        confidence="likely",
    ),
    "class_names_for_ids": Scenario(
        """
        kinds = np.array(["ant", "bee", "cat"])[y].tolist()
        def samples():
            for row, kind in zip(X, kinds):
                yield row, kind
        spec = tf.TensorSpec((4,)), tf.TensorSpec((), tf.int32)
        --
        out = list(tf.data.Dataset.from_generator(samples, output_signature=spec))
        """,
        "class ids",
        "[label for _, label in out] == list(y)",
        confidence="likely",
    ),
    "fractions_declared_as_integers": Scenario(
        """
        def half(number):
            return np.float32(number / 2)
        --
        out = list(slices([1]).map(lambda x: tf.numpy_function(half, [x], tf.int32)))
        """,
        "`Tout` declares `int32`",
        "out == [0.5]",
        confidence="likely",
    ),
    "a_tensor_as_a_key": Scenario(
        """
        def weight(label):
            return {1: 7}[label]
        --
        ds = slices([1]).map(lambda x: tf.py_function(weight, [x], tf.int32))
        out = list(ds)
        """,
        "passes it tensors",
        "out == [7]",
        confidence="likely",
    ),
    "a_batch_of_texts": Scenario(
        """
        def words(texts):
            return np.int32([len(text.split(" ")) for text in texts])
        ds = slices(["a b", "c"]).batch(2).map(lambda x: tf.numpy_function(words, [x], tf.int32))
        --
        out = list(ds)
        """,
        "passes it bytes",
        "out[0].numpy().tolist() == [2, 1]",
        confidence="likely",
    ),
    "a sample weight": Scenario(
        "model.fit(ds)",
        "output_signature",
        "len(ds.element_spec) == 3",
        REGRESSOR + THREE_PARTS.format("weights[number]"),
        confidence="likely",
    ),
    "a third part that is no weight": Scenario(
        "model.fit(ds)", "output_signature", None, REGRESSOR + THREE_PARTS.format("number"), confidence="likely"
    ),
    "a spare entry in Tout": Scenario(
        "def both(x):\n    return x, x\n"
        "def read(x):\n    a, b = tf.py_function(both, [x], [tf.int64, tf.int64, tf.bool])[:2]\n"
        "    return a + b\n"
        "--\nout = list(slices(y).map(read))",
        "declares 3",
        "len(out) == 20",
        "",
        confidence="likely",
    ),
}


def test_text_gives_both_shapes_and_the_inner_error():
    shapes = (
        "TypeError: `generator` yielded an element of shape (3, 2) where an element of shape (None, 4) was expected."
    )
    assert gpudoctor.explain(shapes).headline == "The generator yields shape (3, 2), but (None, 4) is declared"
    inner = gpudoctor.explain("UnknownError: KeyError: 'age'\n\t [[{{node PyFunc}}]]")
    assert inner.cause == "data.python-callback" and "KeyError: 'age'" in inner.headline


def test_a_callback_that_xla_refuses_is_another_cause():
    text = (
        "InvalidArgumentError: Detected unsupported operations when trying to compile graph g: PyFunc {{node PyFunc}}"
    )
    assert gpudoctor.explain(text).cause != "data.python-callback"


def test_a_generator_object_that_a_helper_is_given_can_be_read_only_once(notebook):
    found = notebook.diagnose(
        SETUP + "def rows():\n    yield from X",
        "def make(samples):\n    return Dataset.from_generator(samples, output_signature=Spec((4,)))",
        "ds = make(rows())",
    )
    assert [fix.grade for fix in found.fixes] == ["guess"] and "one pass only" in found.text


def test_a_short_last_batch(notebook):
    found = notebook.diagnose(
        SETUP
        + "def batches(size):\n    for at in range(0, 5, size):\n        yield X[at : at + size], X[at : at + size, 0]",
        "ds = Dataset.from_generator(lambda: batches(2), output_signature=(Spec((2, 4)), Spec((2,))))",
        "got = list(ds)",
    )
    assert found.headline == "`batches` yields shape (1, 4), but its `output_signature` declares (2, 4)"
    notebook.apply(found)
    assert notebook.value("[len(y) for _, y in got]") == [2, 2, 1]


def test_a_stale_size_is_changed_where_it_was_set(notebook):
    found = notebook.diagnose(
        SETUP + "WIDTH = 3\ndef rows():\n    yield from X",
        "ds = Dataset.from_generator(rows, output_signature=Spec((WIDTH,))).batch(5)",
        "got = list(ds)",
    )
    notebook.apply(found)
    assert notebook.value("[WIDTH, bool((got[0].numpy() == X).all())]") == [4, True]


def test_padding_keeps_the_options_of_batch(notebook):
    found = notebook.diagnose(
        SETUP + "ragged = [[1], [2, 3], [4]]\ndef rows():\n    yield from ragged",
        "ds = Dataset.from_generator(rows, output_signature=Spec((1,))).batch(2, True, num_parallel_calls=2)",
        "got = list(ds)",
    )
    notebook.apply(found)
    assert notebook.value("got") == [[[1, 0], [2, 3]]]


def test_lists_become_tuples(notebook):
    found = notebook.diagnose(
        SETUP + "def pairs():\n    for x in X:\n        inputs = [x, x]\n        yield inputs, 1.0",
        "ds = Dataset.from_generator(pairs, output_signature=((Spec((4,)), Spec((4,))), Spec(())))",
        "got = list(ds)",
    )
    notebook.apply(found)
    assert notebook.value("len(got)") == 5


@pytest.mark.parametrize(("row", "grade"), [("{'age': 3., 'y': 1.}", "exact"), ("{'y': 1., 'age': 3.}", "guess")])
def test_a_dict_becomes_the_declared_tuple_unless_its_label_comes_first(notebook, row, grade):
    found = notebook.diagnose(
        SETUP + f"def rows():\n    yield {row}",
        "got = list(Dataset.from_generator(rows, output_signature=(Spec(()), Spec(()))))",
    )
    assert [fix.grade for fix in found.fixes if fix.kind == "repair"] == [grade]


def test_a_result_of_the_wrong_dtype(notebook):
    found = notebook.diagnose(
        SETUP + "def noisy(x):\n    return x + np.ones(4), x",
        "ds = Dataset.from_tensor_slices(X).map(lambda x: tf.numpy_function(noisy, [x], [tf.float32, tf.float32]))",
        "got = list(ds)",
    )
    assert found.headline == "`noisy` returns `float64`, but `Tout` declares `float32`"
    notebook.apply(found)
    assert notebook.value("bool(np.allclose(got[0][0], X[0] + 1))")


def test_a_tensor_used_as_a_string(notebook):
    found = notebook.diagnose(
        SETUP + "def label(path):\n    return {'cat': 0, 'dog': 1}[path.split('/')[0]]",
        "ds = Dataset.from_tensor_slices(['dog/1', 'cat/2']).map(lambda p: tf.py_function(label, [p], tf.int32))",
        "got = list(ds)",
    )
    assert found.headline.startswith("`label` raised `AttributeError") and found.set_in.line == 4
    notebook.apply(found)
    assert notebook.value("got") == [1, 0]


def test_an_error_of_the_users_own_gets_a_cell_that_shows_it(notebook):
    found = notebook.diagnose(
        SETUP + "def rows():\n    for at in range(6):\n        yield X[at]",
        "list(Dataset.from_generator(rows, output_signature=Spec((4,))))",
    )
    assert found.headline.startswith("`rows` raised `IndexError: index 5") and found.fixes[0].kind == "investigate"
    assert notebook.execute(found.fixes[0].code).reply["ename"] == "IndexError"


def test_a_last_batch_that_reads_past_the_end(notebook):
    found = notebook.diagnose(
        SETUP + "net = keras.Sequential([keras.Input((4,)), layers.Dense(1)])",
        """
        class Batches(keras.utils.Sequence):
            def __len__(self):
                return int(np.ceil(len(X) / 2))
            def __getitem__(self, index):
                return np.stack([X[row] for row in range(index * 2, (index + 1) * 2)])
        batches = Batches()
        """,
        "out = net.predict(batches, verbose=0)",
    )
    assert found.headline.startswith("`Batches.__getitem__` raised `IndexError")
    notebook.apply(found)
    assert notebook.value("len(out)") == 5


@each(SCENARIOS)
def test_the_first_fix_does_the_work(notebook, scenario):
    scenario.play(notebook, CAUSE)


EXCERPTS = [
    "W source.cc:1] Unknown: KeyError: 41",
    "InternalError: Failed to run py callback pyfunc_1: see error log.",
]


@pytest.mark.parametrize("text", EXCERPTS)
def test_an_excerpt_names_it(text):
    assert cause_of(text) == CAUSE


WORDINGS = [
    "InvalidArgumentError: 0-th value returned by pyfunc_3 is double, but expects float",
]


@pytest.mark.parametrize("text", WORDINGS)
def test_a_wording_names_it_however_it_is_quoted(text):
    assert_named_however_quoted(text, CAUSE)


@pytest.mark.cards_vary
@pytest.mark.parametrize(
    ("step", "is_a_callbacks"),
    [
        ("tf.numpy_function(np.abs, [x], tf.float32)", True),
        ("tf.io.parse_tensor(tf.io.serialize_tensor(x), x.dtype)", False),
    ],
)
def test_a_lost_shape_is_blamed_on_a_callback_only_where_there_is_one(notebook, step, is_a_callbacks):
    data = f"ds = tf.data.Dataset.from_tensor_slices(np.ones((4, 3), 'float32')).map(lambda x: {step})"
    found = notebook.diagnose(data, "ds = ds.map(lambda x: tf.reshape(x, x.shape.as_list()))")
    assert found.cause == ("data.python-callback" if is_a_callbacks else "model.input-shape"), found.text
    assert "ensure_shape" in found.text
