"""A card's advice comes from the message or the finding, and its confidence from what a probe saw."""

import re
from itertools import product
from string import Formatter

import pytest
from gpu_errors import error, log

import gpudoctor
from gpudoctor.causes import all_causes
from gpudoctor.causes.cause import Finding, Match
from gpudoctor.core.diagnosis import Diagnosis, Fix
from gpudoctor.diagnose import of_cause, with_finding
from gpudoctor.parse import parse

BROAD = ("api.", "install.", "model.loss-mismatch", "model.input-shape", "model.dtype", "model.op-shape")
KERAS2 = "%pip install tf_keras"


def importing(package, message):
    return (
        'Traceback (most recent call last):\n  File "train.py", line 1, in <module>\n    import tensorflow\n'
        f'  File "/env/site-packages/{package}/__init__.py", line 9, in <module>\n    from . import ops\n{message}'
    )


def shapes(labels, output, kind="shape"):
    return (
        f"ValueError: Arguments `target` and `output` must have the same {kind}. "
        f"Received: target.shape={labels}, output.shape={output}"
    )


def given(wanted, found):
    mismatch = f"expected shape={wanted}, found shape={found}"
    return f'ValueError: Input 0 of layer "net" is incompatible with the layer: {mismatch}'


def out_of_memory(shape, op):
    message = f"OOM when allocating tensor with shape[{shape}] and type float by allocator GPU_0_bfc [Op:{op}]"
    return error(message, "ResourceExhaustedError")


def not_loaded(library):
    return log(f"Could not load dynamic library '{library}'; dlerror: not found", "W")


FIRST_LINES = [
    ("ValueError: Your currently installed version of Keras is Keras 3, but this is not yet supported", KERAS2),
    ("AttributeError: 'Functional' object has no attribute '_is_graph_network'", KERAS2),
    ("AttributeError: 'Sequential' object has no attribute 'fit_generator'", "`fit` in place of `fit_generator`"),
    ("ValueError: Argument(s) not recognized: {'lr': 0.1}", "`learning_rate=`"),
    ("AttributeError: 'LossScaleOptimizer' object has no attribute 'get_unscaled_gradients'", "scale_loss"),
    ("ModuleNotFoundError: No module named 'keras.wrappers'", "%pip install scikeras"),
    ("ModuleNotFoundError: No module named 'keras.layers.core'", "from `keras.layers`"),
    ("ModuleNotFoundError: No module named 'keras.utils.np_utils'", "from `keras.utils`"),
    ("ValueError: Unrecognized keyword arguments passed to Dense: {'quantization_config': None}", "--upgrade keras"),
    ("TypeError: Could not deserialize class 'Dense' because its parent module keras.src.layers.core", "--upgrade"),
    (importing("old_library", "ModuleNotFoundError: No module named 'keras.src.engine'"), KERAS2),
    ("ValueError: Unknown layer: 'Patches'. Please ensure you use a custom_object_scope", "{'Patches': Patches}"),
    ("AttributeError: module 'tensorflow' has no attribute 'random_normal'", "`tf.random.normal`"),
    ("AttributeError: module 'tensorflow' has no attribute 'placeholder'", "tensorflow.compat.v1 as tf"),
    ("AttributeError: '_PrefetchDataset' object has no attribute 'class_names'", "before `map`"),
    ("ValueError: You must call `compile()` before using the model.", "model.compile("),
    ("NotImplementedError: Cannot convert a symbolic tf.Tensor (x:0) to a numpy array.", "TensorFlow's ops"),
    (shapes("(32,)", "(32, 1)", "rank (ndim)"), "y[..., None]"),
    (shapes("(32, 1)", "(32, 5)"), "sparse_categorical_crossentropy"),
    (shapes("(32, 4)", "(32, 5)"), "4 units"),
    (shapes("(32, 4)", "(32, 9, 4)", "rank (ndim)"), "return_sequences=False"),
    (given("(None, 64, 64, 3)", "(None, 50, 50, 3)"), "Resize the images to (64, 64)"),
    (given("(None, 64, 64, 3)", "(32, 64, 3)"), "batch axis"),
    (given("(None, 64, 64, 1)", "(None, 64, 64)"), "x[..., None]"),
    (
        "TypeError: Input 'y' of 'Mul' Op has type float32 that does not match type int64 of argument 'x'.",
        "the `int64`",
    ),
    (error("Incompatible shapes: [7,10] vs. [32,10] [Op:AddV2]", "InvalidArgumentError"), "tf.shape(x)[0]"),
    (error("indices[0,3] = -1 is not in [0, 50) [Op:GatherV2]", "InvalidArgumentError"), "in place of -1"),
    (out_of_memory("64,128,56,56", "Conv2D"), "`batch_size`"),
    (out_of_memory("1,128,560,560", "Conv2D"), "already 1"),
    (out_of_memory("2048,8192", "StatelessRandomUniformV2"), "smaller model"),
    (error("<unknown cudnn status: 5003>", "UnknownError"), '"nvidia-cudnn-cu12<9.11"'),
    (error("Autotuning failed for HLO: %cudnn-conv.1 = f32[1]"), "nvidia-cudnn-cu12>=9.24"),
    (error("ptxas 12.3.103 has a bug that we think can affect XLA."), "nvidia-cuda-nvcc-cu12>=12.6.85"),
    (log("not built with CUDA kernel binaries compatible with compute capability 12.0. CUDA", "W"), "nvcr.io"),
    (not_loaded("cudart64_101.dll"), "CUDA 10.1"),
    (not_loaded("libcudnn.so.8"), "cuDNN 8"),
    (not_loaded("libcusolver.so.11"), "ctypes.CDLL"),
    (error("dlopen(/env/libmetal_plugin.dylib, 0x0006): Library not loaded: @rpath/a.so", "NotFoundError"), "2.18.1"),
    (importing("tensorflow_text", "ImportError: undefined symbol: _ZN4absl"), "tensorflow-text~="),
    (importing("tensorflow_addons", "ModuleNotFoundError: No module named 'keras.src.engine'"), "tensorflow<2.16"),
    ("tensorflow 2.15.0 requires numpy<2.0.0, but you have numpy 2.1.0 which is incompatible.", '"numpy<2.0.0"'),
]


@pytest.mark.parametrize(("text", "words"), FIRST_LINES)
def test_the_first_line_is_the_thing_to_do(text, words):
    assert words in gpudoctor.explain(text).remedies[0]


def test_where_nothing_fits_the_card_has_the_message_and_no_advice():
    found = gpudoctor.explain("AttributeError: 'Sequential' object has no attribute 'sumary'")
    assert found.cause == "api.misuse" and not found.remedies
    assert re.search(r"Message +'Sequential' object has no", str(found)) and "Advice" not in str(found)


def test_only_a_requirement_enters_a_command():
    text = "tensorflow 2.15.0 requires numpy $(touch x), but you have numpy 2.1.0 which is incompatible."
    assert not gpudoctor.explain(text).remedies


@pytest.mark.parametrize("cause", all_causes(), ids=lambda cause: cause.id)
def test_advice_uses_only_the_fields_of_its_sign(cause):
    for sign in (sign for sign in cause.signs if not callable(sign.advice)):
        text = sign.advice if isinstance(sign.advice, str) else " ".join(sign.advice)
        used = {field for _, field, _, _ in Formatter().parse(text) if field is not None}
        assert used <= set(re.findall(r"\{(\w+)[:=}]", sign.template)), sign.template


def test_a_broad_causes_general_list_is_on_no_card():
    assert not any(of_cause(cause, "likely").remedies for cause in all_causes() if cause.id.startswith(BROAD))


def test_a_finding_that_repairs_the_fault_drops_the_advice_from_the_text():
    card = Diagnosis("model.dtype", "From the text", "likely", remedies=("Guess.",))
    assert with_finding(card, Finding("Seen", fixes=[Fix("Mend it", "pass")])).remedies == ()
    assert with_finding(card, Finding("Seen", remedies=["Do this."])).remedies == ("Do this.",)
    assert with_finding(card, Finding(evidence=["Seen."])).remedies == ("Guess.",)


def test_only_a_probe_confirms():
    assert Finding("From the source").confidence == Finding(probed=True, settles=False).confidence == "likely"
    assert Finding("Seen", probed=True).confidence == "confirmed"


@pytest.mark.parametrize(
    "cell",
    [
        "keras.Sequential([keras.Input((5, 2)), layers.LSTM(3), layers.LSTM(3)])",
        "keras.Sequential([keras.Input((5, 5, 1)), layers.Flatten(), layers.Conv2D(1, 1)])",
        "tf.data.Dataset.range(3).map(lambda x: x.numpy())",
        "tf.random_normal((2,))",
    ],
)
def test_a_verdict_from_the_error_and_the_source_is_only_likely(notebook, cell):
    found = notebook.diagnose(cell)
    assert found.fixes and found.confidence == "likely"


@pytest.mark.parametrize("cause", all_causes(), ids=lambda cause: cause.id)
def test_advice_is_written_for_any_shapes_and_numbers(cause):
    values = {"shape": ["()", "(None,)", "(0, 1)", "(2, None, 3)", "(None, 4, 4, 3)"], "int": ["-1", "0", "3"]}
    report = parse("ValueError: a message")
    for sign in (sign for sign in cause.signs if callable(sign.advice) and not sign.when):
        kinds = dict(re.findall(r"\{(\w+)(?::(\w+)\}|[=}])", sign.template))
        for fields in product(*(values.get(kind, ["word"]) for kind in kinds.values())):
            assert all(sign.advice_for(Match(0, "", dict(zip(kinds, fields, strict=True)), report)))
