import pytest
from gpu_errors import cause_of
from scenarios import Scenario, each
from wordings import assert_named_however_quoted

import gpudoctor

CAUSE = "model.label-out-of-range"

SCENARIOS = {
    "labels_start_at_one": Scenario(
        """
        df = pd.DataFrame({"stars": y + 1})
        model = stack((4,), layers.Dense(3, activation="softmax"))
        model.compile("adam", "sparse_categorical_crossentropy")
        --
        history = model.fit(X, df.stars, validation_data=(X[:3], df.stars[:3]))
        loss = model.evaluate(X, df.stars)
        """,
        "1 to 3",
        "model.output_shape == (None, 4) and df.stars.min() == 1",
    ),
    "predictions_that_the_notebook_maps_back": Scenario(
        """
        model = stack((4,), layers.Dense(3, activation="softmax"))
        model.compile("adam", "sparse_categorical_crossentropy")
        model.fit(X, y + 1)
        stars = model.predict(X).argmax(1) + 1
        """,
        "1 to 3",
        "model.output_shape == (None, 3) and set(stars) <= {1, 2, 3}",
    ),
    "predictions_get_the_users_labels": Scenario(
        """
        sizes = y * 10 + 10
        model = stack((4,), layers.Dense(3, activation="softmax"))
        model.compile("adam", "sparse_categorical_crossentropy")
        model.fit(X, sizes)
        guess = np.argmax(model.predict(X), axis=1)
        """,
        "10, 20 and 30",
        "set(guess) <= {10, 20, 30}",
    ),
    "labels_with_gaps_in_a_pipeline": Scenario(
        """
        ds = slices((X, y * 10 + 10)).batch(8)
        model = stack((4,), layers.Dense(3, activation="softmax"))
        model.compile("adam", "sparse_categorical_crossentropy")
        model.fit(ds)
        """,
        "10, 20 and 30",
        "model.output_shape == (None, 3)",
    ),
    "too_few_units_in_a_config": Scenario(
        """
        config = {"classes": 2}
        model = stack((4,), layers.Dense(config["classes"], activation="softmax", name="head"))
        model.compile("adam", "sparse_categorical_crossentropy")
        --
        model.fit(X, y)
        """,
        "head|0 to 2",
        'config["classes"] == 3 == model.output_shape[1]',
    ),
    "one_sigmoid_unit": Scenario(
        """
        model = stack((4,), layers.Dense(1, activation="sigmoid"))
        model.compile("adam", "sparse_categorical_crossentropy")
        model.fit(X, y, shuffle=False)
        """,
        "0 to 2",
        "np.allclose(np.sum(model(X), 1), 1) and model.output_shape[1] == 3",
    ),
    "void_pixels": Scenario(
        """
        masks = rng.integers(0, 3, (20, 8, 8))
        masks[:, 0] = 255
        model = stack((8, 8, 3), layers.Conv2D(3, 1, activation="softmax"))
        model.compile("adam", "sparse_categorical_crossentropy")
        model.fit(images, masks)
        """,
        "255",
        'model.loss.get_config()["ignore_class"] == 255',
    ),
    "custom_loop": Scenario(
        """
        model, optimizer = stack((4,), layers.Dense(3)), keras.optimizers.SGD()
        stars = y + 1
        ds = slices((X, stars)).batch(10)
        --
        for xb, yb in ds:
            with tf.GradientTape() as tape:
                loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels=yb, logits=model(xb)))
            optimizer.apply_gradients(zip(tape.gradient(loss, model.trainable_variables), model.trainable_variables))
        """,
        "1 to 3",
        "int(optimizer.iterations) == 2",
    ),
    "sequence_of_batches": Scenario(
        """
        class Batches(keras.utils.Sequence):
            def __init__(self, x, labels):
                super().__init__()
                self.x, self.labels, self.order = x, labels, np.arange(len(x))
            def __len__(self):
                return 2
            def __getitem__(self, i):
                return self.x[i::2], self.labels[i::2]
        signs = y - 1
        batches = Batches(X, signs)
        model = stack((4,), layers.Dense(3, activation="softmax"))
        model.compile("adam", "sparse_categorical_crossentropy")
        --
        model.fit(batches)
        """,
        "-1 to 1",
        "np.array_equal(batches.labels, y)",
    ),
    "missing_labels": Scenario(
        """
        codes = np.where(np.arange(20) == 7, -1, y)
        model = stack((4,), layers.Dense(3, activation="softmax"))
        model.compile("adam", "sparse_categorical_crossentropy")
        model.fit(X, codes)
        """,
        "-1|1 of 20",
        None,
    ),
    "to_categorical_with_too_few_classes": Scenario(
        """
        stars = y + 1
        --
        encoded = keras.utils.to_categorical(stars, num_classes=3)
        """,
        "1 to 3",
        "np.array_equal(encoded, hot)",
    ),
    "stray_labels_in_a_pipeline": Scenario(
        """
        model = stack((4,), layers.Dense(3, "softmax"))
        model.compile("sgd", "sparse_categorical_crossentropy")
        ds = slices((X, np.r_[y[:-1], 900])).batch(10)
        model.fit(ds)
        """,
        "0 to 900",
        None,
    ),
    "two_outputs_with_their_ids_swapped": Scenario(
        """
        inputs, flag = keras.Input((4,)), y % 2
        model = keras.Model(inputs, [layers.Dense(2, "softmax")(inputs), layers.Dense(3, "softmax")(inputs)])
        model.compile("sgd", ["sparse_categorical_crossentropy"] * 2)
        model.fit(X, [y, flag])
        """,
        "another order",
        "model.output_shape == [(None, 2), (None, 3)]",
    ),
    "masks of 0 and 255 in a Sequence": Scenario(
        """class Batches(keras.utils.Sequence):
    def __init__(self, images, masks):
        super().__init__()
        self.images, self.masks = images, masks
    def __len__(self):
        return 1
    def __getitem__(self, at):
        return self.images[at:], self.masks[at:].astype("int32")
masks = (images[..., 0] > 0.5) * 255
batches = Batches(images, masks)
--
model.fit(batches)""",
        "0 to 255",
        "batches.masks.max() == 1",
        'model = stack((8, 8, 3), layers.Conv2D(2, 1))\nmodel.compile("sgd", "sparse_categorical_crossentropy")',
    ),
}


@each(SCENARIOS)
def test_the_first_fix_does_the_work(notebook, scenario):
    scenario.play(notebook, CAUSE)


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("Received a label value of 7 which is outside the valid range of [0, 7).", "one past"),
        ("Received a label value of -9223372036854775808 which is outside the valid range of [0, 4).", "NaN"),
    ],
)
def test_the_text_alone_names_the_cause(text, says):
    diagnosis = gpudoctor.explain(text)
    assert diagnosis.cause == CAUSE
    assert says in diagnosis.headline


@pytest.mark.parametrize("text", ["IndexError: index 3 is out of bounds for axis 1 with size 3"])
def test_a_near_miss_is_not_this_cause(text):
    assert getattr(gpudoctor.explain(text), "cause", None) != CAUSE


EXCERPTS = [
    "InvalidArgumentError: assertion failed: [Labels must be >= 0]",
]


@pytest.mark.parametrize("text", EXCERPTS)
def test_an_excerpt_names_it(text):
    assert cause_of(text) == CAUSE


WORDINGS = [
    "InvalidArgumentError: Received a label value of 7 which is outside the valid range of [0, 5).",
]


@pytest.mark.parametrize("text", WORDINGS)
def test_a_wording_names_it_however_it_is_quoted(text):
    assert_named_however_quoted(text, CAUSE)


@pytest.mark.cards_vary
def test_the_loss_of_deterministic_ops_is_not_taken_for_an_embedding(notebook):
    notebook.run(
        "tf.config.experimental.enable_op_determinism()",
        "model = keras.Sequential([keras.Input((2,)), layers.Dense(3, activation='softmax')])\n"
        "model.compile('sgd', 'sparse_categorical_crossentropy')",
    )
    try:
        diagnosis = notebook.diagnose("model.fit(np.ones((4, 2)), np.array([0, 1, 2, 3]))")
        assert (diagnosis.cause, diagnosis.confidence) == (CAUSE, "confirmed")
    finally:
        notebook.run("from tensorflow.python.framework import config\nconfig.disable_op_determinism()")


@pytest.mark.parametrize(("stray", "is_dropped"), [("None", True), ("'C '", False)])
def test_a_code_of_minus_1_drops_its_row_only_if_the_label_is_missing(notebook, stray, is_dropped):
    found = notebook.diagnose(
        f"import pandas as pd\nX, notes = rng.random((8, 2)), pd.Series(['A', 'B', 'C', {stray}] * 2)",
        "ids = pd.Categorical(notes, categories=['A', 'B', 'C']).codes.astype('int32')",
        "model = keras.Sequential([keras.Input((2,)), layers.Dense(3, 'softmax')])",
        "model.compile('sgd', 'sparse_categorical_crossentropy')",
        "history = model.fit(X, ids, batch_size=1, verbose=0)",
    )
    assert (found.fixes[0].kind == "repair") == is_dropped
    if is_dropped:
        notebook.apply(found)
        assert notebook.value("[history.params['steps'], len(ids)]") == [6, 8]
