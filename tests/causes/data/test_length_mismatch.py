import pytest
from scenarios import REGRESSOR, Scenario, each
from wordings import assert_named_however_quoted

import gpudoctor

CAUSE = "data.length-mismatch"

IMAGE_REGRESSOR = 'model = stack((8, 8, 3), layers.Flatten(), layers.Dense(1))\nmodel.compile("sgd", "mse")\n'
SCENARIOS = {
    "labels_of_the_other_split": Scenario(
        """
        X_train, X_test, y_train, y_test = X[:15], X[15:], y[:15], y[15:]
        model = stack((4,), layers.Dense(1))
        model.compile("adam", "mse")
        --
        history = model.fit(X_train, y_train, validation_data=(X_test, y_train))
        """,
        "`X_test`|5|15",
        'np.isclose(history.history["val_loss"][0], model.evaluate(X_test, y_test))',
    ),
    "split_unpacked_in_the_wrong_order": Scenario(
        """
        def train_test_split(a, b):
            return a[:15], a[15:], b[:15], b[15:]
        X_train, y_train, X_test, y_test = train_test_split(X, y)
        model = stack((4,), layers.Dense(1))
        model.compile("adam", "mse")
        --
        model.fit(X_train, y_train)
        """,
        "order",
        "np.array_equal(y_train, y[:15]) and X_test.shape == (5, 4)",
    ),
    "rows_dropped_from_the_inputs_only": Scenario(
        """
        df = pd.DataFrame(X).mask(X > 0.9)
        target = pd.Series(y)
        features = df.dropna().values
        model = stack((4,), layers.Dense(1))
        model.compile("adam", "mse")
        --
        model.fit(features, target)
        """,
        "`features`|dropna",
        "int(model.optimizer.iterations) == 1",
    ),
    "rows_dropped_by_label_and_both_passed_as_values": Scenario(
        """
        df = pd.DataFrame(X, index=range(50, 30, -1)).assign(target=X[:, 0])
        labels = df.pop("target")
        features = df.drop([48, 35])
        --
        ds = tf.data.Dataset.from_tensor_slices((features.values, labels.to_numpy()))
        """,
        "18|20|drop",
        "[row[0] == label for row, label in ds.as_numpy_iterator()] == [True] * 18",
    ),
    "labels_that_became_an_array_before_the_filter": Scenario(
        """
        df = pd.DataFrame(X, columns=list("abcd"), index=range(50, 30, -1)).assign(target=X[:, 0])
        labels = df.pop("target").values
        features = df[df.b.between(0.2, 0.9)].sort_values("c")
        inputs = np.array(features)
        --
        ds = tf.data.Dataset.from_tensor_slices((inputs, labels))
        """,
        "20",
        "[row[0] == label for row, label in ds.as_numpy_iterator()] == [True] * len(features)",
    ),
    "labels_that_were_sorted_and_numbered_anew": Scenario(
        """
        df = pd.DataFrame(X, columns=list("abcd"))
        labels = df["a"].sort_values().reset_index(drop=True)
        features = df[df.b > 0.3]
        --
        ds = tf.data.Dataset.from_tensor_slices((features.values, labels.values))
        """,
        "20",
        None,
    ),
    "mask_applied_to_the_inputs_only": Scenario(
        """
        keep = X[:, 0] > 0.3
        kept = X[keep]
        wanted = [label for label, is_kept in zip(y, keep) if is_kept]
        --
        ds = tf.data.Dataset.from_tensor_slices((kept, y))
        """,
        "`kept`",
        "[label for _, label in ds.as_numpy_iterator()] == list(y) == wanted",
    ),
    "windows_without_their_targets": Scenario(
        """
        series, WINDOW = np.arange(20.0), 4
        windows = np.array([series[i : i + WINDOW] for i in range(len(series) - WINDOW)])
        --
        ds = tf.data.Dataset.from_tensor_slices((windows, series))
        """,
        "16|20",
        "all(w[-1] + 1 == target for w, target in ds.as_numpy_iterator())",
    ),
    "reshape_changes_the_samples": Scenario(
        """
        grey = images.reshape(-1, 8, 8, 1)
        --
        ds = tf.data.Dataset.from_tensor_slices((grey, y))
        """,
        "60|reshape",
        "np.array_equal(grey, images)",
    ),
    "samples_on_the_second_axis": Scenario(
        """
        columns = X.T
        model = stack((4,), layers.Dense(1))
        model.compile("adam", "mse")
        --
        model.fit(columns, y)
        """,
        "`columns`",
        "int(model.optimizer.iterations) == 1",
    ),
    "list_of_samples": Scenario(
        """
        rows = [row for row in X]
        model = stack((4,), layers.Dense(1))
        model.compile("adam", "mse")
        --
        model.fit(rows, y)
        """,
        "list",
        "int(model.optimizer.iterations) == 1",
    ),
    "no_clue": Scenario(
        """
        short = np.ones((17, 4))
        model = stack((4,), layers.Dense(1))
        model.compile("adam", "mse")
        --
        model.fit(short, y * 2)
        """,
        "17|20",
        None,
    ),
    "a_reshape_to_the_wrong_size": Scenario(
        """
        model = stack((4, 4, 3), layers.Flatten(), layers.Dense(1))
        model.compile("sgd", "mse")
        images = images.reshape(-1, 4, 4, 3)
        --
        model.fit(images, y)
        """,
        "4 rows of each sample",
        None,
    ),
    "copies of the inputs": Scenario(
        "noisy = images + 0.1\nboth = np.concatenate([images, images[:, :, ::-1], noisy])\n--\nmodel.fit(both, y)",
        "adds copies",
        "y.tolist() == (np.arange(20) % 3).tolist() * 3",
        IMAGE_REGRESSOR,
    ),
    "copies in another order": Scenario(
        "both = np.concatenate([images, images[::-1]])\n--\nmodel.fit(both, y)", "40 samples", None, IMAGE_REGRESSOR
    ),
    "rows selected from the inputs alone": Scenario(
        "for rows in (np.arange(8), np.arange(8, 20)):\n    history = model.fit(X[rows], y, batch_size=4)",
        "`rows` selects",
        'history.params["steps"] == 3 and len(y) == 20',
        REGRESSOR,
    ),
}


@each(SCENARIOS)
def test_the_first_fix_does_the_work(notebook, scenario):
    scenario.play(notebook, CAUSE)


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("ValueError: Data cardinality is ambiguous:\n  x sizes: 12\n  y sizes: 9", "12 samples"),
        ("ValueError: Found 7 input samples and 5 target samples.", "7 samples"),
    ],
)
def test_the_text_alone_names_the_cause(text, says):
    diagnosis = gpudoctor.explain(text)
    assert diagnosis.cause == CAUSE
    assert says in diagnosis.headline


@pytest.mark.parametrize("text", ["ValueError: Found input variables with inconsistent numbers of samples: [7, 5]"])
def test_a_near_miss_is_not_this_cause(text):
    assert getattr(gpudoctor.explain(text), "cause", None) != CAUSE


WORDINGS = [
    "ValueError: Dimensions 90 and 80 are not compatible",
]


@pytest.mark.parametrize("text", WORDINGS)
def test_a_wording_names_it_however_it_is_quoted(text):
    assert_named_however_quoted(text, CAUSE)
