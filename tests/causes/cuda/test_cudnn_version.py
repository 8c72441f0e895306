import fake_nvml
import fake_stack
import pytest
from fake_nvml import GIB, gpu
from gpu_errors import NO_ALGORITHM, NO_DNN, assert_explained, cause_of, error, log

import gpudoctor

CAUSE = "cuda.cudnn-version"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (
            log(
                "Loaded runtime CuDNN library: 7.5.0 but source was compiled with: 7.6.4.  CuDNN library needs to match"
            )
            + error(NO_ALGORITHM, "UnknownError"),
            "cuDNN 7.5.0 is loaded, but this TensorFlow needs cuDNN 7.6",
        ),
        (
            log(
                "Loaded runtime CuDNN library: 7102 (compatibility version 7100) but source was compiled with 7005 (co"
            ),
            "7.1.2",
        ),
        (log("Loaded runtime CuDNN library: 9.1.0 but source was compiled with: 9.3.0."), "nvidia-cudnn-cu12>=9.3,<10"),
        (error("DNN library initialization failed. Look at the errors above.", "FailedPreconditionError"), "cuDNN"),
        (error("No DNN in stream executor. [Op:Conv2D]"), "cuDNN"),
        (
            "Could not load library libcudnn_cnn_train.so.8. Error: /a/libcudnn_cnn_train.so.8: undefined "
            "symbol: _ZN5cudnn",
            "different",
        ),
    ],
)
def test_it_is_recognised(text, words):
    assert_explained(text, CAUSE, words)


@pytest.mark.parametrize(
    "text",
    [
        log("Loaded cuDNN version 8907", "I"),
        log("Unable to register cuDNN factory: Attempting to register factory for plugin cuDNN"),
        log("Could not create cudnn handle: CUDNN_STATUS_ALLOC_FAILED") + error(NO_DNN, "UnknownError"),
    ],
)
def test_near_misses(text):
    assert cause_of(text) != CAUSE


def test_the_symptom_alone_lists_the_candidates():
    diagnosis = gpudoctor.explain(error(NO_DNN, "UnknownError"))
    assert diagnosis.confidence == "undecided"
    assert {CAUSE, "memory.gpu-unavailable"} <= {candidate.cause for candidate in diagnosis.candidates}


@pytest.mark.parametrize("cudnn", ["7.5.0", "7.6.5"])
def test_tensorflow_2_3_on_a_gpu_that_another_notebook_holds(start_kernel, tmp_path, cudnn):
    source = f"class UnknownError(Exception): pass\ndef fit(): raise UnknownError({NO_DNN!r})"
    env = fake_stack.tensorflow(tmp_path / "site-packages", "2.3.4", fake_stack.INFO_2_3, [], source=source)
    kernel = start_kernel(**env, **fake_stack.cuda(tmp_path / "cuda", fake_stack.CUDA_10_1, cudnn))
    with fake_nvml.gpu_process(tmp_path, "other.ipynb") as other:
        driver = fake_nvml.cell(gpu(processes={other.pid: 14 * GIB, "self": GIB // 2}), driver="418.87", cuda=10010)
        diagnosis = kernel.diagnose("%load_ext gpudoctor", driver, "import tensorflow as tf\ntf.fit()")
    assert diagnosis.confidence == "confirmed"
    if cudnn == "7.5.0":
        assert diagnosis.cause == CAUSE and "cuDNN 7.5.0 is too old for TensorFlow 2.3.4" in diagnosis.headline
        assert "Install cuDNN 7.6" in diagnosis.remedies[0]
    else:
        assert diagnosis.cause == "memory.gpu-unavailable"
        assert diagnosis.headline == f"Notebook `other.ipynb` (process {other.pid}) holds 14.0 GiB of GPU 0's 15.0 GiB"


EXCERPTS = [
    "E source.cc:1] Loaded cudnn library: 5110 but source was compiled against 4007.",
    "F source.cc:1] Check failed: s.ok() could not find cudnnSetRNNDescriptor_v6 in cudnn DSO; "
    "dlerror: cudnnSetRNNDescriptor_v6 not found",
]


@pytest.mark.parametrize("text", EXCERPTS)
def test_an_excerpt_names_it(text):
    assert cause_of(text) == CAUSE
