"""Real failures of TensorFlow's GPU allocator, run on the CPU. Each waits ten seconds before it gives up."""

import fake_nvml
import pytest
from gpu_errors import cause_of
from kernels import IMPORTS, LIMITED_MEMORY, Kernel
from scenarios import FOLDERS
from wordings import in_keras

import gpudoctor
from gpudoctor.parse import parse
from gpudoctor.probes.allocator import failed_allocation

OOM = (
    "ResourceExhaustedError: OOM when allocating tensor with shape[{}] and type float on "
    "/job:localhost/replica:0/task:0/device:GPU:0 by allocator GPU_0_bfc [Op:{}]"
)
CONV = "keras.Input((64, 64, 1)), layers.Conv2D(128, 1, name='wide')"
SMALL = "X, y = np.zeros((128, 64, 64, 1), 'float32'), np.zeros(128)"


@pytest.fixture(scope="module")
def limited_kernel(tmp_path_factory):
    kernel = Kernel(tmp_path_factory.mktemp("limited"), LIMITED_MEMORY)
    yield kernel
    kernel.close()


@pytest.fixture
def limited(limited_kernel):
    limited_kernel.execute("get_ipython().reset()", silent=True)
    limited_kernel.run("%reload_ext gpudoctor", "%gpudoctor free", IMPORTS + "keras.backend.clear_session()")
    return limited_kernel


@pytest.mark.parametrize(
    ("shape", "op", "words"),
    [
        ("64,128,56,56", "Conv2D", "(64, 128, 56, 56) (98.0 MiB)"),
        ("100352,2048", "StatelessRandomUniformV2", "no batch size will help"),
        ("50000,32,32,64", "Conv2D", "whole data set"),
    ],
)
def test_text_reads_the_tensor(shape, op, words):
    found = gpudoctor.explain(OOM.format(shape, op))
    assert (found.cause, found.device) == ("memory.gpu-oom", "GPU:0")
    assert words in found.headline


def test_near_misses():
    assert gpudoctor.explain(OOM.format("8,8", "Mul").replace("GPU_0_bfc", "cpu")).cause == "memory.host-oom"
    harmless = (
        "W tensorflow/core/common_runtime/bfc_allocator.cc:1] Allocator (GPU_0_bfc) ran out of memory trying to "
        "allocate 2.1GiB with freed_by_count=0. The caller indicates that this is not a failure."
    )
    assert gpudoctor.explain(harmless) is None


def test_a_batch_set_in_a_helper_with_literal_steps(limited):
    found = limited.diagnose(
        SMALL + "\ndef batches(bs=128):\n    return tf.data.Dataset.from_tensor_slices((X, y)).batch(bs).repeat()",
        f"model = keras.Sequential([{CONV}, layers.GlobalAveragePooling2D(), layers.Dense(1)])",
        "model.compile('sgd', 'mse')",
        "history = model.fit(batches(), steps_per_epoch=1, verbose=0)",
    )
    assert (found.cause, found.confidence) == ("memory.gpu-oom", "confirmed")
    assert '"wide"' in found.headline and "256 MiB" in found.headline and "200 MiB" in found.headline
    assert [step.name for step in found.layers if step.at_fault] == ["wide"]
    assert "def batches(bs=32)" in found.fixes[0].code
    limited.apply(found)
    assert limited.value("history.params['steps']") == 4
    if limited.value("hasattr(keras, 'ops')"):
        limited.run("%gpudoctor undo")
        limited.apply(found, 2)
        assert limited.value("model.optimizer.gradient_accumulation_steps") == 4


def test_the_validation_batch_is_told_from_the_training_batch(limited):
    found = limited.diagnose(
        f"{SMALL}\nmodel = keras.Sequential([{CONV}, layers.GlobalAveragePooling2D(), layers.Dense(1)])",
        "model.compile('sgd', 'mse')",
        "history = model.fit(X[:4], y[:4], batch_size=4, validation_data=(X, y), validation_batch_size=len(X))",
    )
    assert "`validation_batch_size` at 128" in found.headline and "batch_size=4," in found.fixes[0].code
    limited.apply(found)


def test_a_weight_gets_pooling_and_no_smaller_batch(limited):
    found = limited.diagnose(
        SMALL,
        f"model = keras.Sequential([{CONV}, layers.Flatten(), layers.Dense(128)])\n"
        "out = model.predict(X[:2], verbose=0)",
    )
    assert "(524288, 128)" in found.headline and "No batch size will help" in found.text
    assert [fix.title for fix in found.fixes] == ["Use `GlobalAveragePooling2D` in place of `Flatten`"]
    limited.apply(found)
    assert limited.value("out.shape") == [2, 128]


def test_a_whole_data_set_through_the_model(limited):
    found = limited.diagnose(
        f"{SMALL}\nmodel = keras.Sequential([{CONV}, layers.GlobalAveragePooling2D()])", "features = model(X).numpy()"
    )
    assert "all 128 examples of `X`" in found.headline
    limited.apply(found)
    assert limited.value("features.shape") == [128, 128]


def test_free_returns_what_the_traceback_holds_and_the_retry_succeeds(limited):
    limited.run(
        "mine = tf.ones((2, 1 << 20))\ndef work(fail):\n    big = tf.ones((30, 1 << 20))\n    return 1 / (not fail)"
    )
    in_use = "tf.config.experimental.get_memory_info('CPU:0')['current'] >> 20"
    before = limited.value(in_use)
    assert not limited.execute("work(True)").ok
    limited.run("tf.ones((4, 1 << 20))")
    assert limited.value(in_use) >= before + 136
    assert "of TensorFlow's memory on CPU:0" in limited.run("%gpudoctor free").stream()
    assert limited.value(in_use) == before
    limited.run("work(False)\nassert mine.shape[0] == 2")
    assert "Nothing to free" in limited.run("%gpudoctor free").stream()


def test_a_fix_frees_the_failed_cells_tensors_first(limited):
    found = limited.diagnose(
        f"{SMALL}\nBATCH = 32\nmodel = keras.Sequential([{CONV}, layers.GlobalAveragePooling2D()])",
        "def embed(x):\n    cache = tf.ones((30, 1 << 20))\n    return model(x)",
        "parts = [embed(X[at:at + BATCH]) for at in range(0, 64, BATCH)]",
    )
    assert found.fixes[0].code.split("\n")[1].startswith("%gpudoctor free")
    limited.apply(found)
    assert limited.value("sum(map(len, parts))") == 64


@pytest.mark.parametrize(("capability", "offered"), [((7, 5), True), ((6, 0), False)])
def test_mixed_precision_is_offered_only_where_the_gpu_gains(notebook, capability, offered):
    with fake_nvml.installed_in(notebook, fake_nvml.gpu(capability=capability)):
        found = fail_once(
            notebook, "4,64,64,128", "model.fit(X[:4], y[:4], batch_size=4, callbacks=[start], verbose=0)"
        )
    fixes = [fix for fix in found.fixes if fix.title == "Use mixed precision"]
    assert (found.cause, bool(fixes)) == ("memory.gpu-oom", offered)
    if offered:
        notebook.run(fixes[0].code, "keras.mixed_precision.set_global_policy('float32')")
        assert notebook.value("[layer.compute_dtype for layer in model.layers]") == ["float16", "float16", "float32"]


@pytest.mark.parametrize(("limit", "in_use"), [("2147483648", "1048576"), ("2.00GiB", "1.00MiB")])
def test_the_allocators_numbers_in_both_styles(limit, in_use):
    log = f"I bfc_allocator.cc:1] Stats:\nLimit:  {limit}\nInUse:  {in_use}\nMaxInUse:  1\n"
    allocation = failed_allocation(parse(log + OOM.format("8,8", "Mul")))
    assert (allocation.size, allocation.limit, allocation.in_use) == (256, 1 << 31, 1 << 20)


def fail_once(notebook, shape, *cells):
    """The error is raised by the callback `start`, since only a GPU can give this one."""
    message = OOM.format(shape, "Conv2D").partition(": ")[2]
    return notebook.diagnose(
        f"{SMALL}\nfaults = [tf.errors.ResourceExhaustedError(None, None, {message!r})]",
        "def once(logs):\n    if faults:\n        raise faults.pop()",
        f"model = keras.Sequential([{CONV}, layers.GlobalAveragePooling2D(), layers.Dense(1)])",
        "optimizer = keras.optimizers.SGD(0.5)\nmodel.compile(optimizer, 'mse')",
        "start = keras.callbacks.LambdaCallback(on_train_begin=once)",
        *cells,
    )


def test_a_loader_that_batches_by_default(notebook):
    found = fail_once(
        notebook,
        "32,64,64,128",
        FOLDERS,
        "ds = keras.utils.image_dataset_from_directory('pets', color_mode='grayscale', image_size=(64, 64))",
        "model.fit(ds, callbacks=[start], verbose=0)",
    )
    assert "`batch_size` at 32" in found.headline and "batch_size=8" in found.fixes[0].code
    notebook.apply(found)
    if notebook.value("hasattr(keras, 'ops')"):
        notebook.run("%gpudoctor undo")
        notebook.apply(found, 2)
        assert notebook.value("[optimizer.gradient_accumulation_steps, float(optimizer.learning_rate)]") == [4, 0.5]


def test_one_example_is_too_large(notebook):
    found = fail_once(notebook, "1,64,64,128", "model.fit(X[:2], y[:2], batch_size=1, callbacks=[start], verbose=0)")
    assert "Even one example is too large" in found.headline and not any("batches" in it.title for it in found.fixes)


EXCERPTS = [
    "I source.cc:1] Chunk at 0x7f2a00 of size 256\nI source.cc:1] Sum Total of in-use chunks: 6.71GiB",
    "W source.cc:1] Ran out of memory trying to allocate 1.20GiB.  See logs for memory state.",
]


@pytest.mark.parametrize("text", EXCERPTS)
def test_an_excerpt_names_it(text):
    assert cause_of(text) == "memory.gpu-oom"


MESSAGES = [
    "ResourceExhaustedError: Graph execution error:",
    "ResourceExhaustedError: OOM when alloc",
]


@pytest.mark.parametrize("text", MESSAGES)
def test_a_message_names_it_with_and_without_a_traceback(text):
    assert cause_of(text) == cause_of(in_keras(text)) == "memory.gpu-oom"


@pytest.mark.parametrize(
    "message", ["out/net.tempstate42\n\t [[{{node save/SaveV2}}]]", "part-7.tfrecord; Too many open files"]
)
def test_an_exhausted_file_system_is_not_gpu_memory(message):
    assert cause_of(f"ResourceExhaustedError: {message}") != "memory.gpu-oom"


def test_running_out_of_memory_while_saving_is_no_full_disk():
    text = (
        "ResourceExhaustedError: OOM when allocating tensor with shape[9,9] on GPU_0_bfc\n\t [[{{node save/SaveV2}}]]"
    )
    assert cause_of(text) == "memory.gpu-oom"


def fail_in_two_convolutions(notebook, shape, node, in_use, batch=128):
    message = OOM.format(shape, "Conv2D").partition(": ")[2]
    message += f"\n\t [[{{{{node {node}}}}}]]\nLimit: 500.00MiB\nInUse: {in_use}"
    return notebook.diagnose(
        f"{SMALL}\ndef fail(logs):\n    raise tf.errors.ResourceExhaustedError(None, None, {message!r})",
        "stack = [layers.Conv2D(32, 1, name='conv2d'), layers.Conv2D(96, 1, name='conv2d_1')]",
        "model = keras.Sequential([keras.Input((64, 64, 1)), *stack, layers.GlobalAvgPool2D(), layers.Dense(1)])",
        "model.compile('sgd', 'mse')\nstart = keras.callbacks.LambdaCallback(on_train_begin=fail)",
        f"model.fit(X, y, batch_size={batch}, callbacks=[start], verbose=0)",
    )


@pytest.mark.parametrize("shape", ["128,96", "1,1,32,96"])
def test_a_small_tensor_is_not_blamed_for_what_fills_the_memory(notebook, shape):
    found = fail_in_two_convolutions(notebook, shape, "Mean", "499.99MiB")
    assert "the layers' outputs" in found.headline and 'that of "conv2d_1"' in found.headline
    assert "does not fit" not in found.headline and "batch_size=64" in found.fixes[0].code


def test_memory_that_the_step_cannot_account_for_is_named(notebook):
    assert "from outside it" in fail_in_two_convolutions(notebook, "2,96", "Mean", "499.99MiB", batch=2).headline


@pytest.mark.parametrize(("shape", "layer"), [("128,96,64,64", "conv2d_1"), ("128,64,64,32", "conv2d")])
def test_the_tensors_shape_decides_between_layers_of_like_names(notebook, shape, layer):
    found = fail_in_two_convolutions(notebook, shape, "sequential/conv2d_1/Conv2D", "450.00MiB")
    assert [step.name for step in found.layers if step.at_fault] == [layer]


def test_text_does_not_say_that_a_small_tensor_is_too_large():
    assert gpudoctor.explain(OOM.format("128,96", "Mean")).headline.startswith("Other tensors fill the GPU memory")
