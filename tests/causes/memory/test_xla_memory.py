"""XLA's out-of-memory errors, composed from its message formats, beside a fake driver."""

import fake_nvml
import pytest
from fake_nvml import GIB
from gpu_errors import cause_of

import gpudoctor

MIB = 1 << 20
BLOCK = "Out of memory while trying to allocate {} bytes.\n\t [[{{{{node StatefulPartitionedCall}}}}]]"
TUNING = (
    "Failed to determine best cudnn convolution algorithm for:\n%cudnn-conv.1 = custom-call()\n\n"
    "Original error: RESOURCE_EXHAUSTED: Out of memory while trying to allocate {} bytes."
)
REQUEST = "Failed to allocate request for 37.00MiB (38797312B) on device ordinal 0"
COPY = "Failed copying input tensor from CPU:0 to GPU:0 in order to run _EagerConst: Dst tensor is not initialized."
# No step ever runs, so the model may stand for a large one. Its largest output takes 32 MiB for each example.
WIDE = "layers.UpSampling2D(64), layers.Dense(128, 'relu', name='wide'), layers.GlobalAvgPool2D(), layers.Dense(1)"
FULL = {"processes": {"self": 14 * GIB}}


def fail(notebook, message, kind="ResourceExhaustedError", stack=WIDE, gpu=FULL, rows=512, before=""):
    with fake_nvml.installed_in(notebook, fake_nvml.gpu(**gpu)):
        return notebook.diagnose(
            f"X, y = np.zeros(({rows}, 4, 4, 1), 'float32'), np.zeros({rows})\n{before}",
            f"def stop(logs):\n    raise tf.errors.{kind}(None, None, {message!r})",
            f"model = keras.Sequential([keras.Input((4, 4, 1)), {stack}])\nmodel.compile('adam', 'mse')",
            "start = keras.callbacks.LambdaCallback(on_train_begin=stop)",
            "model.fit(X, y, batch_size=512, callbacks=[start], verbose=0)",
        )


def test_the_block_is_the_whole_steps_and_is_not_multiplied(notebook):
    found = fail(notebook, BLOCK.format(20 * GIB))
    assert "one block of 20.0 GiB" in found.headline and found.fixes[0].title == "Use batches of 256"
    assert sum(part.amount for part in found.breakdown.parts) == pytest.approx(20 * GIB, rel=0.01)
    assert found.breakdown.parts[0].name == "activations of `wide`" and "estimate" in found.text


def test_an_error_inside_the_autotuners_gets_the_fix_and_its_buffer_is_not_the_step(notebook):
    found = fail(notebook, TUNING.format(16 * GIB), "UnknownError")
    assert (found.cause, found.fixes[0].title) == ("memory.gpu-oom", "Use batches of 128")


@pytest.mark.cards_vary
@pytest.mark.parametrize(
    ("message", "kind"),
    [
        (BLOCK.format(GIB), "ResourceExhaustedError"),
        (TUNING.format(GIB), "UnknownError"),
        (REQUEST, "ResourceExhaustedError"),
        (COPY, "InternalError"),
    ],
)
def test_another_notebook_that_holds_the_gpu_is_blamed(notebook, tmp_path, message, kind):
    with fake_nvml.gpu_process(tmp_path, "other.ipynb") as other:
        found = fail(notebook, message, kind, gpu={"processes": {other.pid: 13 * GIB, "self": GIB}})
    assert found.cause == "memory.gpu-unavailable" and "`other.ipynb`" in found.headline
    assert [part.amount for part in found.breakdown.parts if part.amount] == [13 * GIB, GIB]


@pytest.mark.cards_vary
def test_under_memory_growth_the_limit_is_what_could_still_be_had(notebook, tmp_path):
    with fake_nvml.gpu_process(tmp_path) as other:
        found = fail(notebook, BLOCK.format(20 * GIB), gpu={"processes": {"self": GIB, other.pid: 4 * GIB}})
    assert "10.4 GiB" in found.headline and found.fixes[0].title == "Use batches of 128"
    assert (found.breakdown.parts[0].name, found.breakdown.parts[0].amount) == ("other processes", 4 * GIB)


def test_a_huge_dense_layer_after_flatten_keeps_its_fix(notebook):
    stack = "layers.UpSampling2D(8), layers.Conv2D(16, 1), layers.Flatten(), layers.Dense(256), layers.Dense(1)"
    found = fail(notebook, BLOCK.format(17 * MIB) + "\nLimit: 60.00MiB", stack=stack, rows=8)
    assert "(16384, 256)" in found.headline
    assert [fix.title for fix in found.fixes] == ["Use `GlobalAveragePooling2D` in place of `Flatten`"]


def test_weights_get_what_would_fit_and_no_smaller_batch(notebook):
    stack = "layers.Flatten(), *[layers.Dense(512) for _ in range(9)], layers.Dense(1)"
    found = fail(notebook, BLOCK.format(8 * MIB) + "\nLimit: 24.00MiB", stack=stack)
    assert found.headline.startswith("The weights with their gradients") and not found.fixes
    ways = dict(remedy.rsplit(": ", 1) for remedy in found.remedies)
    sizes = {word: next(size for way, size in ways.items() if word in way) for word in ("Adafactor", "half", "LoRA")}
    assert sizes == {"Adafactor": "about 16.1 MiB.", "half": "about 16.1 MiB.", "LoRA": "about 8.2 MiB."}
    assert not any("batch" in remedy for remedy in found.remedies)


def test_predictions_that_fill_the_memory_get_no_smaller_batch(notebook):
    message = BLOCK.format(MIB) + "\nLimit: 100.00MiB"
    found = notebook.diagnose(
        f"def stop(logs):\n    raise tf.errors.ResourceExhaustedError(None, None, {message!r})",
        "X, model = np.zeros((1000, 4, 4, 1)), keras.Sequential([keras.Input((4, 4, 1)), layers.UpSampling2D(32)])",
        "model.predict(X, callbacks=[keras.callbacks.LambdaCallback(on_predict_begin=stop)])",
    )
    assert "results for all of `X`, 62.5 MiB" in found.headline and not found.fixes


def test_a_small_array_is_not_said_to_be_too_large(notebook):
    found = fail(notebook, COPY, "InternalError")
    assert found.headline.startswith("Other tensors fill") and "does not fit" not in found.text and not found.fixes
    log = "W bfc_allocator.cc:1] Allocator (GPU_0_bfc) ran out of memory trying to allocate 37.00MiB\n"
    assert "already full" in gpudoctor.explain(f"{log}InternalError: {COPY}").headline


def test_a_preset_of_seven_billion_weights_gets_sizes_and_no_smaller_batch():
    found = gpudoctor.explain(
        'Traceback (most recent call last):\n  File "app.py", line 3, in <module>\n'
        '    lm = keras_hub.models.CausalLM.from_preset("gemma_7b_en")\n'
        '  File "/lib/site-packages/keras_hub/src/models/task.py", line 9, in from_preset\n    return load()\n'
        f"ResourceExhaustedError: {BLOCK.format(300 * MIB)}"
    )
    assert "half precision" in found.remedies[0] and "13.0 GiB" in found.remedies[0]
    assert "int8" in found.remedies[1] and "6.5 GiB" in found.remedies[1] and "batch" not in str(found.remedies)


@pytest.mark.parametrize(("arguments", "is_the_weights"), [("26.10GiB", True), ("120.00MiB", False)])
def test_xlas_own_account_tells_weights_from_a_batch(arguments, is_the_weights):
    account = f"BufferAssignment OOM Debugging.\nBufferAssignment stats:\n   parameter allocation:   {arguments}\n"
    found = gpudoctor.explain(f"ResourceExhaustedError: {BLOCK.format(2 * GIB)}\n{account}")
    assert ("no batch size will help" in found.headline, "batch_size" in str(found.remedies)) == (
        is_the_weights,
        not is_the_weights,
    )


def test_xla_on_the_cpu_runs_out_of_ram():
    assert cause_of("ResourceExhaustedError: Out of memory allocating 99000000000 bytes.") == "memory.host-oom"
