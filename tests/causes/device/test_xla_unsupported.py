import pytest
from binary_task import broken
from gpu_errors import cause_of
from scenarios import Scenario, each

import gpudoctor

CAUSE = "device.xla-unsupported"
SCENARIOS = {
    "only the function at fault": broken(
        """
        @tf.function(jit_compile=True)
        def double(x):
            return 2 * x
        @tf.function(jit_compile=True)
        def label(x):
            return tf.strings.as_string(x)
        --
        text = label(double(tf.constant(2)))
        """,
        "AsString",
        "text.numpy() == b'4' and double._jit_compile",
        confidence="likely",
    ),
    "a callback in a metric": broken(
        """
        def median(y_true, y_pred):
            return tf.reshape(tf.py_function(lambda it: np.median(it), [y_pred], tf.float32), [])
        model = keras.Sequential([keras.Input((4,)), layers.Dense(1)])
        model.compile('adam', 'mse', metrics=[median], jit_compile=True)
        --
        history = model.fit(X, y, verbose=0)
        """,
        "median|EagerPyFunc",
        "np.isfinite(history.history['median']).all()",
        confidence="likely",
    ),
    "xla that keras turned on": Scenario(
        """
        model = stack((4,), layers.Lambda(lambda it: tf.numpy_function(np.abs, [it], tf.float32), output_shape=(4,)))
        model.compile()
        model.jit_compile = True
        --
        out = model.predict(X)
        """,
        "by itself",
        "np.array_equal(out, X)",
        confidence="likely",
    ),
    "xla that keras chooses on a gpu": Scenario(
        """
        model = stack((4,), layers.Lambda(lambda it: tf.numpy_function(np.abs, [it], tf.float32), output_shape=(4,)))
        model._resolve_auto_jit_compile = lambda: True  # as where there is a GPU
        model.compile()
        --
        out = model.predict(X)
        """,
        "by itself",
        "np.array_equal(out, X)",
        keras=3,
        confidence="likely",
    ),
}


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (
            "InvalidArgumentError: No registered 'Where3' OpKernel for XLA_GPU_JIT devices compatible with node a",
            "`Where3`",
        ),
        (
            (
                "InvalidArgumentError: Trying to access resource w/1 located in device "
                "/job:localhost/replica:0/task:0/device:CPU:0 from device "
                "/job:localhost/replica:0/task:0/device:GPU:0"
            ),
            "`w/1` is on a CPU",
        ),
        ("InvalidArgumentError: XLA compilation requires a fixed tensor list size.", "shape"),
    ],
)
def test_fires(text, said):
    diagnosis = gpudoctor.explain(text)
    assert diagnosis.cause == CAUSE
    assert said in diagnosis.headline


@pytest.mark.parametrize(
    "text",
    [
        (
            "UnimplementedError: GPU MaxPool gradient ops do not yet have a deterministic XLA implementation.\n "
            "tf2xla conversion failed while converting f"
        ),
    ],
)
def test_near_miss(text):
    assert getattr(gpudoctor.explain(text), "cause", None) != CAUSE


@each(SCENARIOS)
def test_first_fix_repairs(notebook, scenario):
    scenario.play(notebook, CAUSE)


EXCERPTS = [
    "NotFoundError: could not find registered platform with id: 0x10aa0bb00\n\t [[{{node StatefulPartitionedCall_4}}]]",
    "InvalidArgumentError: Output shapes of then and else branches do not match: (f32[3]) vs. (f32[4])",
    'UnimplementedError: CustomCall "ResizeBilinear" is not supported to have a dynamic dimension',
    "UnimplementedError: Could not find compiler for platform CUDA: NOT_FOUND: could not find "
    "registered compiler for platform CUDA",
]


@pytest.mark.parametrize("text", EXCERPTS)
def test_an_excerpt_names_it(text):
    assert cause_of(text) == CAUSE
