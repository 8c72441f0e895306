import pytest
from binary_task import broken
from gpu_errors import cause_of
from scenarios import each
from wordings import in_keras

import gpudoctor

CAUSE = "device.strategy-scope"
SCENARIOS = {
    "layers made outside": broken(
        """
        strategy = tf.distribute.MirroredStrategy(['CPU:0'])
        inputs = keras.Input((4,))
        hidden = layers.Dense(2)(inputs)
        model = keras.Model(inputs, layers.Dense(1)(hidden))
        --
        with strategy.scope():
            model.compile('adam', 'mse')
            history = model.fit(X, y, verbose=0)
        """,
        "`model`",
        "model.distribute_strategy is strategy and np.isfinite(history.history['loss']).all()",
    ),
    "an optimizer and a metric made outside": broken(
        """
        strategy = tf.distribute.MirroredStrategy(['CPU:0'])
        optimizer, metrics = keras.optimizers.SGD(0.25), [keras.metrics.AUC(name='auc')]
        with strategy.scope():
            model = keras.Sequential([keras.Input((4,)), layers.Dense(1, activation='sigmoid')])
        --
        model.compile(optimizer, 'mse', metrics=metrics)
        history = model.fit(X, y, verbose=0)
        """,
        "strategy.scope()",
        "model.distribute_strategy is strategy and np.isfinite(history.history['loss']).all() and 'auc' in "
        "history.history",
        keras=2,
    ),
}


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("RuntimeError: Mixing different tf.distribute.Strategy objects: <A> is not <B>", "scope"),
    ],
)
def test_fires(text, said):
    diagnosis = gpudoctor.explain(text)
    assert diagnosis.cause == CAUSE
    assert said in diagnosis.headline


@pytest.mark.parametrize(
    "text",
    [
        "ValueError: Variable w already exists in this scope",
    ],
)
def test_near_miss(text):
    assert getattr(gpudoctor.explain(text), "cause", None) != CAUSE


@each(SCENARIOS)
def test_first_fix_repairs(notebook, scenario):
    scenario.play(notebook, CAUSE)


EXCERPTS = [
    "ValueError: You must specify an aggregation method to update a MirroredVariable in Replica Context.",
    "InvalidArgumentError: assertion failed: [Trying to access a placeholder that is not supposed"
    " to be executed. This means you are executing a graph generated from the cross-replica "
    "context in an in-replica context.]",
]


@pytest.mark.parametrize("text", EXCERPTS)
def test_an_excerpt_names_it(text):
    assert cause_of(text) == CAUSE


MESSAGES = [
    "RuntimeError: Must not nest tf.distribute.Strategy scopes.",
]


@pytest.mark.parametrize("text", MESSAGES)
def test_a_message_names_it_with_and_without_a_traceback(text):
    assert cause_of(text) == cause_of(in_keras(text)) == CAUSE
