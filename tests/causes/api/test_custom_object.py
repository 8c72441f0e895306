import pytest
from binary_task import broken
from gpu_errors import cause_of
from scenarios import DATA, each
from wordings import in_keras

import gpudoctor

CAUSE = "api.custom-object"
SCENARIOS = {
    "a layer without kwargs, a loss and a metric": broken(
        """
        class Double(layers.Layer):
            def __init__(self):
                super().__init__()
            def call(self, x):
                return 2 * x
            def get_config(self):
                return {'name': self.name}
        def huge(y_true, y_pred):
            return 10 * tf.abs(y_true - y_pred)
        def gap(y_true, y_pred):
            return y_true - y_pred
        saved = keras.Sequential([keras.Input((4,)), Double(), layers.Dense(1)])
        saved.compile('sgd', huge, metrics=[gap])
        saved.save('model.keras')
        --
        model = keras.models.load_model('model.keras', custom_objects={'gap': gap})
        """,
        "model.keras",
        "np.allclose(model.evaluate(X, y, verbose=0), saved.evaluate(X, y, verbose=0))",
    ),
    "a loss that the notebook lacks": broken(
        """
        def lost(y_true, y_pred):
            return y_true - y_pred
        saved = build(loss=lost)
        saved.save('model.keras')
        del lost
        --
        predictions = keras.models.load_model('model.keras')(X)
        """,
        "`lost`",
        "np.allclose(predictions, saved(X))",
    ),
    "a lambda": broken(
        """
        keras.Sequential([keras.Input((4,)), layers.Lambda(lambda x: x + 1, output_shape=(4,))]).save('model.keras')
        --
        model = keras.models.load_model('model.keras')
        """,
        "trust",
        "np.allclose(model(X), X + 1)",
    ),
    "a closure, in files named in a loop": broken(
        """
        def weighted(factor):
            def loss_of(y_true, y_pred):
                return factor * (y_true - y_pred) ** 2
            return loss_of
        saved = build(loss=weighted(2.0))
        saved.save('fold0.keras')
        --
        models = [keras.models.load_model(f'fold{fold}.keras') for fold in range(1)]
        """,
        "loss_of",
        "np.isclose(models[0].evaluate(X, y), saved.evaluate(X, y))",
    ),
    "a lambda that lost its imports": broken(
        """
        keras.Sequential([keras.Input((4,)), layers.Lambda(lambda x: np.pi * x, output_shape=(4,))]).save('model.keras')
        --
        result = keras.models.load_model('model.keras', safe_mode=False)(X)
        """,
        "`np`",
        "np.allclose(result, np.pi * X) and [vars(builtins).pop(name) for name in ('tf', 'np', 'keras')]",
        keras=3,
        confidence="likely",
    ),
}


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (
            ("ValueError: Unknown layer: 'Patches'. Please ensure you are using a `keras.utils.custom_object_scope`"),
            "`Patches`",
        ),
        ("TypeError: Could not locate class 'Custom>Block'. Make sure custom classes are decorated", "`Block`"),
        ("ValueError: Unknown metric function:f1", "`f1`"),
    ],
)
def test_fires(text, said):
    diagnosis = gpudoctor.explain(text)
    assert diagnosis.cause == CAUSE
    assert said in diagnosis.headline


@pytest.mark.parametrize(
    "text",
    [
        ("ValueError: Unknown layer: 'TFOpLambda'. Please ensure you are using a `keras.utils.custom_object_scope`"),
        "ValueError: Unknown optimizer: lion",
    ],
)
def test_near_miss(text):
    assert getattr(gpudoctor.explain(text), "cause", None) != CAUSE


@each(SCENARIOS)
def test_first_fix_repairs(notebook, scenario):
    scenario.play(notebook, CAUSE)


def test_a_function_that_this_notebook_lacks(notebook):
    found = notebook.diagnose(
        DATA,
        """
        def wobble(values):
            return values * 2
        stack((4,), layers.Dense(1, wobble)).save("a.keras")
        del wobble
        """,
        'keras.models.load_model("a.keras")',
    )
    assert (found.cause, found.confidence, found.fixes) == (CAUSE, "confirmed", [])
    assert "`wobble`, which this notebook does not define" in found.headline


EXCERPTS = [
    in_keras("TypeError: __init__() missing 1 required positional argument: 'n'", "from_config"),
]


@pytest.mark.parametrize("text", EXCERPTS)
def test_an_excerpt_names_it(text):
    assert cause_of(text) == CAUSE


MESSAGES = [
    "Exception: Invalid objective: my_loss",
    "TypeError: Unable to revive model from config. When overriding the `get_config()` method",
    "NotImplementedError: Layers with arguments in `__init__` must overr",
    "TypeError: Cannot serialize object Warmup of type X. To be serializable, a class must implement the "
    "`get_config()` method.",
]


@pytest.mark.parametrize("text", MESSAGES)
def test_a_message_names_it_with_and_without_a_traceback(text):
    assert cause_of(text) == cause_of(in_keras(text)) == CAUSE
