import subprocess
import sys
from pathlib import Path

import gpudoctor
from gpudoctor import causes
from gpudoctor.causes import all_causes
from gpudoctor.parse.phrase import phrase

ROOT = Path(__file__).parents[2]
LOG = "2022-01-01 10:00:00.000000: E tensorflow/stream_executor/cuda/cuda_dnn.cc:1] "
SYMPTOM = (
    "UnknownError: Failed to get convolution algorithm.\n\t [[node a/Conv2D]]\nFunction call stack:\ntrain_function"
)
OLD_CUDNN = f"{LOG}Loaded runtime CuDNN library: 8.0.4 but source was compiled with: 8.1.0.\n"
NO_DRIVER = (
    "E0000 00:00:1700000000.000000 1 cuda_platform.cc:57] failed call to cuInit: INTERNAL: CUDA error: "
    "Failed call to cuInit: UNKNOWN ERROR (303)\n=== Source Location Trace: ===\n"
    "external/xla/xla/stream_executor/cuda/cuda_status.cc:50\n\n"
)


def test_every_file_defines_the_cause_that_it_is_named_for_and_has_a_test():
    folder = Path(causes.__file__).parent
    found = [*folder.glob("*/[!_]*.py"), *(package.parent for package in folder.glob("*/*/__init__.py"))]
    files = sorted(it for it in found if not {"shared", "frameworks"} & set(it.parts[-2:]))
    assert [it.id for it in causes.all_causes()] == [f"{it.parent.name}.{it.stem.replace('_', '-')}" for it in files]
    tests = "".join(it.read_text(encoding="utf-8") for it in (ROOT / "tests").rglob("test_*.py"))
    assert [it.id for it in causes.all_causes() if it.id not in tests] == []


def test_the_reference_is_current():
    made = subprocess.run([sys.executable, ROOT / "docs/make_causes.py", "--check"], capture_output=True, text=True)
    assert made.returncode == 0, made.stderr


def test_a_symptom_alone_lists_its_candidates_and_what_to_ignore():
    found = gpudoctor.explain(SYMPTOM)
    assert found.confidence == "undecided"
    assert {"memory.gpu-unavailable", "cuda.cudnn-version"} <= {it.cause for it in found.candidates}
    assert all(it.check for it in found.candidates)
    assert "Function call stack: train_function" in found.ignore[0]


def test_a_specific_earlier_line_outranks_the_symptom():
    found = gpudoctor.explain(OLD_CUDNN + SYMPTOM)
    assert (found.cause, found.confidence, found.node) == ("cuda.cudnn-version", "likely", "a/Conv2D")


def test_the_log_does_not_explain_an_error_that_states_its_own_cause():
    assert (
        gpudoctor.explain(f"{OLD_CUDNN}InvalidArgumentError: indices[0] = 7 is not in [0, 5)").cause
        == "model.index-out-of-range"
    )
    assert gpudoctor.explain(f"{OLD_CUDNN}KeyError: 'label'") is None


def test_an_error_that_nothing_explains_is_unknown_and_still_located():
    found = gpudoctor.explain("Cell In[3], line 2\nInternalError: the moon is full\n [[{{node a/Cumsum_2}}]]")
    assert (found.cause, found.node, found.op, found.root_message) == (
        "unknown",
        "a/Cumsum_2",
        "Cumsum",
        "the moon is full",
    )
    assert str(found.failed_at) == "cell [3], line 2" and "the moon is full" in str(found)


def test_explaining_imports_no_heavy_library():
    program = (
        "import sys, gpudoctor; gpudoctor.explain('InternalError: x [Op:Mul]');"
        "print(sorted({'tensorflow', 'keras', 'numpy', 'IPython', 'pynvml', 'ipywidgets'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "[]"


def test_an_op_that_failed_in_the_log_alone_is_unknown_but_the_end_of_a_pipeline_is_nothing():
    failed = "W tensorflow/core/framework/op_kernel.cc:1] OP_REQUIRES failed at some_op.cc:7 : "
    assert gpudoctor.explain(f"{failed}INTERNAL: the moon is full").cause == "unknown"
    assert gpudoctor.explain(f"{failed}OUT_OF_RANGE: End of sequence") is None


def test_an_unheard_of_wording_that_contrasts_two_dtypes():
    assert gpudoctor.explain("InvalidArgumentError: Queue holds dtype int64 but was fed half").cause == "model.dtype"
    assert gpudoctor.explain("InvalidArgumentError: Queue holds dtype int64 but was closed").cause == "unknown"


def test_nothing_is_called_a_red_herring_while_it_is_a_candidate():
    text = "UnknownError: Failed to get convolution algorithm. This is probably because cuDNN failed to initialize"
    diagnosis = gpudoctor.explain(text)
    assert any(it.cause == "cuda.cudnn-version" for it in diagnosis.candidates) and not diagnosis.ignore


def test_the_failed_line_is_quoted_from_the_traceback_above_a_graph_error():
    text = (
        'Traceback (most recent call last):\n  File "run.py", line 5, in <module>\n    net.fit(ids)\n'
        "InvalidArgumentError: Graph execution error:\n\n"
        "Detected at node net/GatherV2 defined at (most recent call last):\n"
        '  File "run.py", line 5, in <module>\n\nindices[0] = 9 is not in [0, 5)'
    )
    assert gpudoctor.explain(text).failed_at.source == "net.fit(ids)"


def test_every_template_compiles():
    """A template is compiled only when a text first holds its words, so a slip in one would otherwise go unseen."""
    assert all(phrase(sign.template)._pattern for cause in all_causes() for sign in cause.signs)


def test_the_log_of_a_start_without_a_gpu_changes_no_cause():
    in_a_generator = "UnknownError: IndexError: list index out of range\n\t [[{{node PyFunc}}]]"
    history_key = (
        'Traceback (most recent call last):\n  File "train.py", line 3, in <module>\n'
        "    run.history['val_auc']\nKeyError: 'val_auc'"
    )
    assert gpudoctor.explain(NO_DRIVER + in_a_generator).cause == "data.python-callback"
    assert gpudoctor.explain(NO_DRIVER + history_key).cause == "api.misuse"


def test_the_cell_that_starts_tensorflow_gets_its_card(start_kernel):
    kernel = start_kernel()
    found = kernel.diagnose(
        "%load_ext gpudoctor",
        "import numpy as np\nfrom tensorflow import keras",
        """
        model = keras.Sequential([keras.Input((1,)), keras.layers.Dense(1)])
        model.compile("sgd", "mse", metrics=["mae"])
        model.fit(np.ones((2, 1)), np.ones(2), verbose=0).history["mean_absolute_error"]
        """,
    )
    assert found.cause == "api.misuse"
