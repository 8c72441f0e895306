import pytest
from scenarios import DATA, FOLDERS, Scenario, each
from wordings import assert_named_however_quoted

import gpudoctor

SETUP = """
X = rng.random((50, 2)).astype('float32')
slices = tf.data.Dataset.from_tensor_slices
net = keras.Sequential([keras.Input((2,)), layers.Dense(1)])
net.compile('sgd', 'mse')
"""
CAUSE = "data.exhausted"
SCENARIOS = {
    "a_share_that_rounds_down": Scenario(
        """
        ds = slices(X).batch(10)
        held_out = ds.take(len(ds) // 5)
        --
        out = next(iter(held_out))
        """,
        "rounds down to 0",
        "len(out) == 10",
    ),
    "a_split_in_whole_batches": Scenario(
        """
        ds = slices(X).batch(5)
        train, held_out = ds.take(15), ds.skip(15)
        --
        out = next(iter(held_out))
        """,
        "count batches",
        "np.array_equal(out, X[15:]) and len(train) == 3",
    ),
    "a_table_filtered_to_nothing": Scenario(
        """
        df = pd.DataFrame({"part": ["Train", "Test"] * 10, "size": X[:, 0]})
        rows = df[df["part"] == "train"]
        ds = tf.data.Dataset.from_tensor_slices(rows["size"].values).batch(32)
        --
        out = next(iter(ds))
        """,
        "`Train`",
        "len(out) == 10",
    ),
    "an_array_filtered_to_nothing": Scenario(
        """
        df = pd.DataFrame({"part": ["Train", "Test"] * 10, "size": X[:, 0]})
        model, rows = stack((1,), layers.Dense(1)), df[df["part"] == "test"][["size"]].values
        --
        out = model.predict(rows)
        """,
        "has no rows",
        "len(out) == 10",
    ),
    "a_filter_that_keeps_nothing": Scenario(
        """
        source = slices(y)
        ds = source.filter(lambda label: label > 5)
        --
        next(iter(ds))
        """,
        "runs from 0 to 2",
        None,
    ),
    "an_iterator_read_before": Scenario(
        """
        ds = slices(X).batch(32)
        batches = iter(ds)
        --
        first = next(batches)
        --
        out = next(batches)
        """,
        "only once",
        "np.array_equal(out, X)",
        confidence="likely",
    ),
    "a_generator_read_before": Scenario(
        """
        model = stack((4,), layers.Dense(1))
        batches = ((batch,) for batch in [X])
        --
        list(batches)
        --
        out = model.predict(batches)
        """,
        "only once",
        "len(out) == 20",
    ),
    "test_images_without_class_folders": Scenario(
        """
        model = stack((8, 8, 3), layers.Flatten())
        maker = tf.keras.preprocessing.image.ImageDataGenerator()
        photos = maker.flow_from_directory("pets/a", target_size=(8, 8), class_mode=None)
        --
        out = model.predict(photos)
        """,
        "found no images",
        "out[:, 0].tolist() == [0, 3]",
        FOLDERS,
        needs="scipy",
    ),
}


@pytest.mark.parametrize(
    "text",
    [
        "UnboundLocalError: cannot access local variable 'batch_outputs' where it is not associated with a value",
        "ValueError: Unexpected result of `train_function` (Empty logs).",
        "OutOfRangeError: End of sequence [Op:IteratorGetNext]",
        "WARNING:tensorflow:Your input ran out of data; interrupting training.",
    ],
)
def test_text(text):
    assert gpudoctor.explain(text).cause == "data.exhausted"


@pytest.mark.parametrize(
    "text", ["StopIteration", "UnboundLocalError: local variable 'logs' referenced before assignment"]
)
def test_plain_python_is_not_ours(text):
    assert gpudoctor.explain(text) is None


def test_the_log_line_that_ends_every_pass_is_no_fault():
    logged = "Local rendezvous is aborting with status: OUT_OF_RANGE: End of sequence"
    assert (
        gpudoctor.explain(f"2024-05-01 10:00:00.1: W tensorflow/core/framework/local_rendezvous.cc:404] {logged}")
        is None
    )


def test_a_split_counted_in_samples_is_mended_in_every_part(notebook):
    found = notebook.diagnose(
        SETUP + "full = slices(X).batch(8)\nn, m = 30, 10",
        "train = full.take(n)\nvalid = full.skip(n).take(m)\ntest = full.skip(n + m)",
        "net.predict(test, verbose=0)",
    )
    assert found.headline == "`test` is empty: `skip(40)` leaves none of its 7 batches"
    notebook.apply(found)
    assert notebook.value("[sum(map(len, part)) for part in (train, valid, test)]") == [30, 10, 10]


def test_a_misspelt_filter(notebook):
    found = notebook.diagnose(
        SETUP + "ds = slices((X, ['Train', 'Test'] * 25)).filter(lambda x, part: part == 'test').batch(50)",
        "rows, _ = next(iter(ds))",
    )
    assert "`filter` leaves none of its 50 elements" in found.headline
    notebook.apply(found)
    assert notebook.value("len(rows)") == 25


def test_less_than_one_batch(notebook):
    found = notebook.diagnose(SETUP, "out = net.predict(slices(X).batch(64, drop_remainder=True), verbose=0)")
    notebook.apply(found)
    assert notebook.value("len(out)") == 50


def test_a_length_that_rounds_down(notebook):
    found = notebook.diagnose(
        SETUP,
        """
        class Batches(keras.utils.Sequence):
            def __init__(self, x, batch_size):
                super().__init__()
                self.x, self.batch_size = x, batch_size
            def __len__(self):
                return len(self.x) // self.batch_size
            def __getitem__(self, index):
                return self.x[index * self.batch_size : (index + 1) * self.batch_size]
        batches = Batches(X, 64)
        """,
        "out = net.predict(batches, verbose=0)",
    )
    notebook.apply(found)
    assert notebook.value("len(out)") == 50


def test_training_repeats_the_data_and_scoring_does_not(notebook):
    loop = "it, seen = iter(ds), []\nfor step in range(steps):\n    x = next(it)\n    seen.append({})"
    notebook.run(SETUP + "ds = slices(X).batch(25)\nsteps = 3")
    notebook.apply(notebook.diagnose(loop.format("net.train_on_batch(x, x[:, :1])")))
    assert notebook.value("len(seen)") == 3
    notebook.apply(notebook.diagnose(loop.format("net(x)")))
    assert notebook.value("len(seen)") == 2


def test_the_stage_that_leaves_a_pipeline_short(notebook):
    notebook.run(
        "from gpudoctor.core.budget import Budget\nfrom gpudoctor.probes.counts import shortage_in",
        "ds = tf.data.Dataset.range(100).filter(lambda n: n < 10).batch(5).prefetch(1)",
    )
    assert notebook.value("str(shortage_in(ds, Budget(), 20))") == "`filter` leaves 10 of its 100 elements"
    assert notebook.value("str(shortage_in(ds, Budget(), 2))") == "None"


def test_steps_that_round_down_to_none(notebook):
    if notebook.value("hasattr(keras, 'ops')"):
        pytest.skip("Keras 3 runs without an error")
    found = notebook.diagnose(
        SETUP + "ds = slices((X, X[:, :1])).batch(64).repeat()",
        "history = net.fit(ds, steps_per_epoch=50 // 64, epochs=2, verbose=0)",
    )
    notebook.apply(found)
    assert notebook.value("len(history.history['loss'])") == 2


@each(SCENARIOS)
def test_the_first_fix_does_the_work(notebook, scenario):
    scenario.play(notebook, CAUSE)


def test_a_series_shorter_than_its_windows(notebook):
    found = notebook.diagnose(
        DATA, "ds = keras.utils.timeseries_dataset_from_array(X, None, sequence_length=21)", "next(iter(ds))"
    )
    assert (found.cause, found.confidence, found.fixes) == (CAUSE, "confirmed", [])
    assert "20 rows are too few" in found.text


def test_a_validation_subset_without_a_split(notebook):
    found = notebook.diagnose(
        DATA + FOLDERS,
        """
        model, maker = stack((8, 8, 3), layers.Flatten()), tf.keras.preprocessing.image.ImageDataGenerator()
        photos = maker.flow_from_directory("pets", target_size=(8, 8), subset="validation")
        """,
        "model.predict(photos)",
    )
    assert (found.cause, found.confidence, found.fixes) == (CAUSE, "confirmed", [])
    assert "no `validation_split`" in found.text


WORDINGS = [
    "ValueError: The dataset you passed contains 9 batches, but you passed `steps=20`. "
    "We cannot draw that many steps from this dataset.",
    "ValueError: Unexpected result of `train_function`",
]


@pytest.mark.parametrize("text", WORDINGS)
def test_a_wording_names_it_however_it_is_quoted(text):
    assert_named_however_quoted(text, CAUSE)
