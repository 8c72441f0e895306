import pytest
from scenarios import Scenario, each

import gpudoctor

CAUSE = "model.metric-range"

SCENARIOS = {
    "a_metric_function_that_checks_its_range": Scenario(
        """
        def gap(truth, guess):
            tf.debugging.assert_less_equal(guess, 1.0, message="predictions must be <= 1")
            return tf.reduce_max(guess)
        model = stack((4,), layers.Dense(1, bias_initializer=keras.initializers.Constant(9)))
        model.compile("sgd", keras.losses.BinaryCrossentropy(from_logits=True), metrics=[gap])
        --
        history = model.fit(X, y % 2)
        """,
        "`gap`|logits",
        '0.5 < history.history["gap"][0] <= 1',
        confidence="likely",
        fails_under_xla=False,
    ),
    "logits_in_a_custom_loop": Scenario(
        """
        from tensorflow.python.keras.metrics import Recall  # only this older copy still checks the range
        recall, logits = Recall(), tf.constant([-2.0, 0.2, 3.0])
        recall.update_state([0, 1, 1], logits)
        """,
        "`logits`",
        "float(recall.result()) == 1",
        confidence="likely",
    ),
    "logits_with_mean_iou": Scenario(
        """
        model = stack((8, 8, 3), layers.Conv2D(3, 1, bias_initializer=keras.initializers.Constant(9)))
        loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
        model.compile("adam", loss, metrics=[keras.metrics.MeanIoU(3, name="iou")])
        history = model.fit(images, rng.integers(0, 3, (20, 8, 8)))
        """,
        "MeanIoU",
        '"iou" in history.history',
        confidence="likely",
    ),
}


@each(SCENARIOS)
def test_the_first_fix_does_the_work(notebook, scenario):
    scenario.play(notebook, CAUSE)


@pytest.mark.parametrize(
    ("text", "says"),
    [("assertion failed: [predictions must be <= 1] [x (net/out/BiasAdd:0) = ] [[0.5][2.5]...]", "such as 2.5")],
)
def test_the_text_alone_names_the_cause(text, says):
    diagnosis = gpudoctor.explain(text)
    assert diagnosis.cause == CAUSE
    assert says in diagnosis.headline


@pytest.mark.parametrize(
    "text", ["assertion failed: [predictions must be >= 0] [x (net/out/Sigmoid:0) = ] [[-nan][nan]...]"]
)
def test_a_near_miss_is_not_this_cause(text):
    assert getattr(gpudoctor.explain(text), "cause", None) != CAUSE
