"""Faults that look different on a GPU, where Keras turns XLA on by itself."""

import pytest
from kernels import AS_ON_A_GPU

pytestmark = pytest.mark.cards_vary

DATA = """
X = rng.random((12, 4)).astype('float32')
words = np.array(['cat', 'dog', 'eel'] * 4)
def net(loss, *stack):
    model = keras.Sequential([keras.Input((4,)), *stack, layers.Dense(3)])
    model.compile('sgd', loss)
    return model
"""
SPARSE = "keras.losses.SparseCategoricalCrossentropy(from_logits=True)"


@pytest.fixture
def as_on_a_gpu(notebook):
    if not notebook.value("hasattr(keras, 'ops')"):
        pytest.skip("Keras 2 leaves XLA off")
    notebook.execute(AS_ON_A_GPU, silent=True)
    notebook.run(DATA)
    yield notebook
    notebook.run("_xla.close()")


def test_text_labels_in_a_pipeline_are_the_datas_fault(as_on_a_gpu):
    data = "ds = tf.data.Dataset.from_tensor_slices((X, words)).batch(4)"
    found = as_on_a_gpu.diagnose(data, f"model = net({SPARSE})", "history = model.fit(ds, verbose=0)")
    assert "XLA" in found.full_error and found.cause == "data.not-numeric" and "`words`" in found.headline, found.text
    as_on_a_gpu.apply(found)
    assert as_on_a_gpu.value("[model.jit_compile, bool(np.isfinite(history.history['loss'][0]))]") == [True, True]


def test_text_labels_that_a_pipeline_makes_itself_get_no_fix_that_turns_xla_off(as_on_a_gpu):
    data = "ds = tf.data.Dataset.from_tensor_slices(X).map(lambda x: (x, tf.strings.as_string(x[0] > 0))).batch(4)"
    found = as_on_a_gpu.diagnose(data, f"model = net({SPARSE})", "model.fit(ds, verbose=0)")
    assert found.cause == "data.not-numeric" and "labels" in found.headline and not found.fixes, found.text


@pytest.mark.parametrize(
    "cells",
    [
        ["model = net(loss)", "model.fit(X, X[:, :3], verbose=0)"],
        ["model = net(loss)", "model.evaluate(X, X[:, :3], verbose=0)"],
        [
            "def train():\n    model = net(loss)\n    model.fit(X, X[:, :3], verbose=0)\n    return model",
            "model = train()",
        ],
    ],
    ids=["in an earlier cell", "in evaluation", "in a helper"],
)
def test_the_search_for_nan_runs_without_xla(as_on_a_gpu, cells):
    as_on_a_gpu.run("def loss(y, p):\n    return tf.reduce_mean(tf.math.log(y - 5) * p)", *cells)
    found = as_on_a_gpu.last()
    (search,) = [fix for fix in found.fixes if fix.kind == "investigate"]
    result = as_on_a_gpu.execute(search.code)
    assert "Log" in result.traceback and "XLA" not in result.traceback, result.traceback
    assert as_on_a_gpu.value("[model.jit_compile, net('mse').jit_compile]") == [True, True]


def test_flat_labels_for_a_crossentropy_metric_become_a_column(as_on_a_gpu):
    model = """
    ds = tf.data.Dataset.from_tensor_slices((X, (X[:, 0] > 0.5).astype('float32'))).batch(4)
    model = keras.Sequential([keras.Input((4,)), layers.Dense(1, activation='sigmoid')])
    model.compile('sgd', 'binary_crossentropy', metrics=[keras.metrics.BinaryCrossentropy(name='bce')])
    """
    as_on_a_gpu.apply(as_on_a_gpu.diagnose(model, "scores = model.fit(ds, verbose=0).history"))
    assert as_on_a_gpu.value("bool(np.allclose(scores['bce'], scores['loss'], atol=1e-3))")
