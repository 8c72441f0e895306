import pytest
from scenarios import Scenario, each
from wordings import assert_named_however_quoted

import gpudoctor

SETUP = """
X, y = rng.random((12, 3)).astype('float32'), rng.random((12, 1)).astype('float32')
def checked(labels, outputs):
    return tf.debugging.check_numerics(tf.square(labels - outputs), 'loss')
"""
NET = "net = keras.Sequential([keras.Input((3,)), layers.Dense(1)])\nnet.compile('sgd', checked)"
LOOP = """
for x, t in ds:
    with tf.GradientTape() as tape:
        loss = tf.reduce_mean((net(x) - t) ** 2)
    net.optimizer.apply_gradients(zip(tape.gradient(loss, net.trainable_weights), net.trainable_weights))
    tf.debugging.check_numerics(loss, 'loss')
"""
CAUSE = "model.nan"
SCENARIOS = {
    "an_unguarded_log_of_probabilities": Scenario(
        """
        def loss(scores):
            return -tf.reduce_mean(tf.math.log(tf.nn.softmax(scores)))
        --
        out = tf.debugging.check_numerics(loss(tf.constant([0.0, 200.0])), "loss")
        """,
        "probably starts in",
        "np.isfinite(out)",
        confidence="likely",
    ),
    "a_ratio_of_empty_masks": Scenario(
        """
        def dice(a, b):
            return 2 * tf.reduce_sum(a * b) / (tf.reduce_sum(a) + tf.reduce_sum(b))
        --
        out = tf.debugging.check_numerics(dice(tf.zeros(3), tf.zeros(3)), "dice")
        """,
        "divisor of 0",
        "out == 0",
        confidence="likely",
    ),
    "a_learning_rate_that_diverges": Scenario(
        """
        def loss(a, b):
            return tf.debugging.check_numerics((a - b) ** 2, "loss")
        model = stack((4,), layers.Dense(1))
        model.compile(keras.optimizers.SGD(1000.0), loss)
        --
        history = model.fit(X, X[:, :1], batch_size=1)
        """,
        "very high",
        'np.isfinite(history.history["loss"]).all()',
        confidence="likely",
    ),
    "unscaled_data_that_diverges": Scenario(
        """
        def loss(a, b):
            return tf.debugging.check_numerics((a - b) ** 2, "loss")
        model, large = stack((4,), layers.Dense(1)), X * 1000
        model.compile(keras.optimizers.SGD(), loss)
        --
        history = model.fit(large, X[:, :1], batch_size=1)
        """,
        "not clipped",
        'np.isfinite(history.history["loss"]).all()',
        confidence="likely",
    ),
    "a_gap_in_an_array": Scenario(
        """
        X[2, 1] = np.nan
        --
        out = tf.debugging.check_numerics(tf.reduce_sum(X), "sum")
        """,
        "1 NaN",
        "X[2, 1] == np.median(np.delete(X[:, 1], 2))",
    ),
    "a_table_with_a_missing_target": Scenario(
        """
        df = pd.DataFrame(X.copy(), columns=["a", "b", "c", "price"])
        df.loc[3, "price"] = np.nan
        --
        features, target = df[["a", "b", "c"]].values, df[["price"]].values
        model = stack((3,), layers.Dense(1))
        model.compile("sgd", lambda a, b: tf.debugging.check_numerics((a - b) ** 2, "loss"))
        model.fit(features, target)
        """,
        "`price`",
        "len(df) == 19",
    ),
    "a_missing_target_in_the_array_of_the_inputs": Scenario(
        """
        X[3, 3] = np.nan
        --
        features, target = X[:, :3], X[:, 3:]
        model = stack((3,), layers.Dense(1))
        model.compile("sgd", lambda a, b: tf.debugging.check_numerics((a - b) ** 2, "loss"))
        --
        model.fit(features, target)
        """,
        "1 NaN",
        "len(features) == len(target) == 19",
    ),
}


def test_nan_in_a_metrics_assertion_is_nan_and_other_values_are_not():
    text = (
        "assertion failed: [predictions must be >= 0] [Condition x >= y did not hold element-wise:] [x (a:0) = ] [[{}]]"
    )
    assert gpudoctor.explain(text.format("-nan")).cause == "model.nan"
    assert gpudoctor.explain(text.format("-0.3")).cause != "model.nan"


def test_the_column_is_named_and_filled_before_scaling_spreads_it(notebook):
    found = notebook.diagnose(
        SETUP
        + "import pandas as pd\ndf = pd.DataFrame(X.copy(), columns=['a', 'age', 'c'])\ndf.loc[[3, 4], 'age'] = np.nan",
        "scaled = (df.values - df.values.mean(0)) / df.values.std(0)\n" + NET,
        "history = net.fit(scaled, y, verbose=0)",
    )
    assert found.headline == "Column `age` of `df` holds 2 NaN among 12 values"
    notebook.apply(found)
    assert notebook.value("bool(np.isfinite(history.history['loss']).all()) and len(scaled)") == 12


def test_a_missing_label_drops_its_row_and_restarts_the_weights(notebook):
    found = notebook.diagnose(
        SETUP + "y[2] = np.inf", NET + "\nds = tf.data.Dataset.from_tensor_slices((X, y)).batch(4)", LOOP
    )
    assert found.headline == "`y` holds 1 infinity among 12 values"
    notebook.apply(found)
    assert notebook.value("[len(X), len(y)]") == [11, 11]


def test_a_constant_column_divides_by_zero(notebook):
    found = notebook.diagnose(
        SETUP + "X[:, 1] = 1\n" + NET, "Z = (X - X.mean(0)) / X.std(0)", "net.fit(Z, y, verbose=0)"
    )
    notebook.apply(found)
    assert notebook.value("float(abs(Z[:, 1]).max())") == 0


def test_a_log_of_negative_values_is_searched_for_and_not_papered_over(notebook):
    found = notebook.diagnose(
        SETUP + "def log_error(t):\n    return tf.reduce_mean(tf.math.log(t - 2))",
        "tf.debugging.check_numerics(log_error(y), 'loss')",
    )
    assert "`tf.math.log(t - 2)`, in `log_error`" in found.headline
    assert [it.kind for it in found.fixes] == ["investigate"]
    assert 'op "Log"' in notebook.execute(found.fixes[0].code).reply["evalue"]
    notebook.run("tf.math.log(-1.0)")  # the checks are off again


@each(SCENARIOS)
def test_the_first_fix_does_the_work(notebook, scenario):
    scenario.play(notebook, CAUSE)


def test_a_map_step_that_makes_nan(notebook):
    found = notebook.diagnose(
        SETUP + "ds = tf.data.Dataset.from_tensor_slices(X).map(lambda row: tf.sqrt(row - 1)).batch(4)",
        "for batch in ds:\n    tf.debugging.check_numerics(batch, 'batch')",
    )
    assert "After its `map` steps" in found.headline and [it.kind for it in found.fixes] == ["investigate"]


WORDINGS = [
    "Epoch 2/5\n40/40 [==============================] - 1s 9ms/step - loss: nan - accuracy: 0.2500",
    "40/40 ━━━━━━━━━━━━━━━━━━━━ 1s 9ms/step - accuracy: 0.2500 - loss: nan",
    "InvalidArgumentError: Boxes contains at least one element that is not finite",
]


@pytest.mark.parametrize("text", WORDINGS)
def test_a_wording_names_it_however_it_is_quoted(text):
    assert_named_however_quoted(text, CAUSE)


def test_a_spread_of_0_is_mended_for_every_split_that_it_scales(notebook):
    found = notebook.diagnose(
        f"{SETUP}X[:, 1] = 3\nlater = X + 1",
        "mean, spread = X.mean(0), X.std(0)\nscaled, later = (X - mean) / spread, (later - mean) / spread",
        NET,
        "net.fit(scaled, y, verbose=0)",
    )
    notebook.apply(found)
    assert notebook.value("[scaled[0, 1], later[0, 1]]") == [0, 1]
