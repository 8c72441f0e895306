"""Only a GPU gives this error, so the kernels here raise it from TensorFlow's own message."""

import pytest
from gpu_errors import cause_of
from wordings import in_keras

import gpudoctor

DEVICE = "/job:localhost/replica:0/task:0/device"
COPY = f"Failed copying input tensor from {DEVICE}:CPU:0 to {DEVICE}:GPU:0 in order to run _EagerConst: "
MESSAGE = COPY + "Dst tensor is not initialized."
FAIL_ONCE = f"""
import os
def once(value):
    if not os.path.exists('failed'):
        os.mkdir('failed')
        raise tf.errors.InternalError(None, None, {MESSAGE!r})
    return value
X, y = rng.random((40, 3)), rng.random(40)
"""


def test_text_and_near_miss():
    assert gpudoctor.explain(f"InternalError: {MESSAGE}").cause == "memory.dataset-copy"
    assert gpudoctor.explain(f"InternalError: {COPY}CUDA_ERROR_ILLEGAL_ADDRESS").cause == "cuda.kernel-fault"


@pytest.mark.parametrize(
    ("arguments", "steps"), [("8, validation_split=0.2", 4), ("batch_size=8, validation_data=(X, y)", 5)]
)
def test_fit_streams_the_same_examples(notebook, arguments, steps):
    found = notebook.diagnose(
        FAIL_ONCE + "model = keras.Sequential([layers.Dense(1)])\nmodel.compile('sgd', 'mse')",
        f"history = model.fit(X, y, {arguments}, callbacks=[keras.callbacks.LambdaCallback(on_train_begin=once)])",
    )
    assert "All of `X` (960 bytes)" in found.headline
    notebook.apply(found)
    assert notebook.value("[history.params['steps'], 'val_loss' in history.history]") == [steps, True]


def test_the_validation_keeps_its_own_batch_size(notebook):
    found = notebook.diagnose(
        FAIL_ONCE + "model = keras.Sequential([layers.Dense(1)])\nmodel.compile('sgd', 'mse')",
        "failing = keras.callbacks.LambdaCallback(on_train_begin=once)",
        "model.fit(X, y, 8, validation_data=(X, y), validation_batch_size=4, callbacks=[failing])",
    )
    notebook.apply(found)
    assert notebook.value("[len(batches), len(validation_batches)]") == [5, 10]


def test_a_pipeline_is_built_in_ram(notebook):
    found = notebook.diagnose(FAIL_ONCE, "ds = tf.data.Dataset.from_tensor_slices(once(X)).batch(4)")
    assert found.fixes[0].edits[0].new.startswith('with tf.device("/CPU:0"):\n    ds = ')
    notebook.apply(found)
    assert notebook.value("len(ds)") == 10


EXCERPTS = [
    "ValueError: Message tensorflow.GraphDef exceeds maximum protobuf size of 2GB: 3123456789",
]


@pytest.mark.parametrize("text", EXCERPTS)
def test_an_excerpt_names_it(text):
    assert cause_of(text) == "memory.dataset-copy"


MESSAGES = [
    "ValueError: Cannot create a tensor proto whose content is larger than 2GB.",
]


@pytest.mark.parametrize("text", MESSAGES)
def test_a_message_names_it_with_and_without_a_traceback(text):
    assert cause_of(text) == cause_of(in_keras(text)) == "memory.dataset-copy"
