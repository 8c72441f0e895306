import pytest
from scenarios import Scenario, each
from wordings import assert_named_however_quoted

import gpudoctor

COUNTING = "tf.data.Dataset.range(1, 5).map(lambda n: (tf.ones([n]), 1.0))"
CAUSE = "data.uneven-batch"
SCENARIOS = {
    "masks_are_resized_with_their_images": Scenario(
        """
        def pairs():
            for side in (4, 4, 6):
                yield np.ones((side, side, 3)), 9 * np.eye(side)[..., None], side
        spec = tf.TensorSpec((None, None, 3)), tf.TensorSpec((None, None, 1)), tf.TensorSpec(())
        --
        ds = tf.data.Dataset.from_generator(pairs, output_signature=spec).batch(3)
        (out,) = ds
        """,
        "differ in size",
        "set(np.ravel(out[1])) == {0, 9} and out[0].shape[:3] == out[1].shape[:3]",
        confidence="likely",
    ),
    "named_sequences_are_padded": Scenario(
        """
        def rows():
            yield from ({"ids": np.ones(steps)} for steps in (3, 2))
        ids = keras.Input((4,), name="ids")
        model = keras.Model({"ids": ids}, layers.Flatten()(ids))
        ds = tf.data.Dataset.from_generator(rows, output_signature={"ids": tf.TensorSpec((None,))}).batch(2)
        --
        out = model.predict(ds)
        """,
        "2 to 3 steps",
        "out.tolist() == [[1, 1, 1, 0], [1, 1, 0, 0]]",
        confidence="likely",
    ),
    "tables_that_differ_on_both_axes": Scenario(
        """
        tables = slices([2, 3]).map(lambda side: tf.eye(side))
        ds = tables.batch(2)
        --
        list(ds)
        """,
        "differ in shape",
        None,
    ),
    "padded_shapes_too_short_for_a_generator": Scenario(
        """
        def rows():
            yield from ([1, 1], [1, 1, 1])
        ds = tf.data.Dataset.from_generator(rows, output_signature=tf.TensorSpec((None,))).padded_batch(2, [2])
        --
        (out,) = ds
        """,
        "never cuts",
        "out.numpy().tolist() == [[1, 1, 0], [1, 1, 1]]",
        confidence="likely",
    ),
    "sound clips of different lengths": Scenario(
        "clips = slices(paths).map(lambda path: tf.audio.decode_wav(tf.io.read_file(path))[0]).batch(3)\n"
        "(out,) = list(clips)",
        "`7.wav` has 7",
        "out.shape[1] == 9",
        'paths = ["9.wav", "7.wav", "9b.wav"]\nfor path in paths:\n'
        "    tf.io.write_file(path, tf.audio.encode_wav(tf.zeros((int(path[0]), 1)), 8))",
    ),
}


def test_text_tells_size_from_channels():
    text = "in component 0. First element had shape {} and element 2 had shape {}."
    assert "channels" in gpudoctor.explain(text.format("[9,9,3]", "[9,9,1]")).headline
    assert "size" in gpudoctor.explain(text.format("[9,9,3]", "[8,9,3]")).headline
    padded = gpudoctor.explain("DataLossError: Attempted to pad to a smaller size than the input element.")
    assert padded.cause == "data.uneven-batch"


def test_near_miss():
    assert gpudoctor.explain("InvalidArgumentError: Incompatible shapes: [8,2] vs. [8,3]").cause != "data.uneven-batch"


@pytest.mark.cards_vary
def test_the_odd_images_are_named_and_evened(notebook):
    found = notebook.diagnose(
        """
        from PIL import Image
        for number, (mode, size) in enumerate([('RGB', (8, 8)), ('L', (8, 8)), ('RGB', (6, 7)), ('RGB', (8, 8))]):
            Image.new(mode, size).save(f'{number}.png')
        ds = tf.data.Dataset.list_files('*.png').map(lambda path: tf.io.decode_png(tf.io.read_file(path)))
        ds = ds.batch(4)
        """,
        "batch = next(iter(ds))",
    )
    assert "1.png` has 1" in found.text and "2.png` is (7, 6)" in found.text
    notebook.apply(found)
    assert notebook.value("[list(batch.shape), batch.dtype.name]") == [[4, 8, 8, 3], "uint8"]


def test_sequences_are_padded_to_the_models_length(notebook):
    found = notebook.diagnose(
        f"ds = {COUNTING}.batch(2)\nnet = keras.Sequential([keras.Input((3,)), layers.Dense(1)])",
        "net.compile('sgd', 'mse')",
        "net.fit(ds, verbose=0)",
    )
    assert "cuts sequences of up to 4 steps to the 3 that the model takes" in found.fixes[0].consequences
    notebook.apply(found)
    assert notebook.value("next(iter(ds))[0]") == [[1, 0, 0], [1, 1, 0]]


def test_short_windows_are_dropped_and_not_padded(notebook):
    found = notebook.diagnose(
        "ds = tf.data.Dataset.range(4).window(3, shift=1).flat_map(lambda w: w.batch(3)).batch(8)", "got = list(ds)"
    )
    notebook.apply(found)
    assert notebook.value("got") == [[[0, 1, 2], [1, 2, 3]]]


def test_batched_twice(notebook):
    found = notebook.diagnose(
        "ds = tf.data.Dataset.from_tensor_slices(np.ones((5, 2, 2))).batch(3)", "ds = ds.cache().batch(3)", "list(ds)"
    )
    assert found.headline == "The data in `ds` is batched twice"
    notebook.apply(found)
    assert notebook.value("[len(batch) for batch in ds]") == [3, 2]


def test_padded_shapes_are_too_short(notebook):
    found = notebook.diagnose(f"LONGEST = 2\nds = {COUNTING}.padded_batch(2, ([LONGEST], []))", "list(ds)")
    notebook.apply(found)
    assert (found.set_in.source, notebook.value("LONGEST")) == ("LONGEST = 2", 4)


def test_a_cell_that_ran_twice_is_undone_whole(notebook):
    step = "ds = ds.map(lambda x: x * 2)\nds = ds.batch(3)\nval = val.batch(3)"
    found = notebook.diagnose("ds = val = tf.data.Dataset.range(5)", step, step, "got = list(ds)")
    notebook.apply(found)
    assert notebook.value("[got, list(val)]") == [[[0, 2, 4], [6, 8]], [[0, 1, 2], [3, 4]]]


@each(SCENARIOS)
def test_the_first_fix_does_the_work(notebook, scenario):
    scenario.play(notebook, CAUSE)


WORDINGS = [
    "InvalidArgumentError: DecodeRaw requires input strings to all be the same size, but element 1 has size 12 != 16",
    "ValueError: The padded shape (4,) is not compatible with the shape () of the corresponding input component.",
]


@pytest.mark.parametrize("text", WORDINGS)
def test_a_wording_names_it_however_it_is_quoted(text):
    assert_named_however_quoted(text, CAUSE)
