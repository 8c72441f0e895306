import fake_nvml
import pytest
from fake_nvml import gpu
from gpu_errors import assert_explained, cause_of, error, log, program, raising

CAUSE = "cuda.compute-capability"
BAD_HANDLE = "'cuLaunchKernel(function, gridX, gridY, nullptr)' failed with 'CUDA_ERROR_INVALID_HANDLE' [Op:Cast]"
CAFFE = (
    "F0101 10:00:00.000000  77 cudnn_conv_layer.cpp:52] "
    "Check failed: status == CUDNN_STATUS_SUCCESS (1 vs. 0)  CUDNN_STATUS_NOT_INITIALIZED"
)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (
            log(
                "Ignoring visible gpu device (device: 0, name: GT 650M, compute capability: 3.0) with Cuda "
                "compute capability 3.0. The minimum required Cuda capability is 3.5.",
                "I",
            ),
            "3.0, but this TensorFlow needs 3.5 or",
        ),
        (
            log("'cuModuleLoadData(&module, data)' failed with 'CUDA_ERROR_INVALID_PTX'", "W") + error(BAD_HANDLE),
            "no kernels",
        ),
        (
            log("name: RTX 3080 computeCapability: 8.6", "I")
            + log("Successfully opened dynamic library libcublas.so.10", "I")
            + error("Blas GEMM launch failed : a.shape=(1, 2)"),
            "8.6, which needs CUDA 11.0",
        ),
        (error("no kernel image is available for execution on the device [Op:Relu]"), "no kernels"),
        (CAFFE, "<UseCuDNN>false"),
    ],
)
def test_it_is_recognised(text, words):
    assert_explained(text, CAUSE, words)


@pytest.mark.parametrize(
    "text",
    [
        log("Created device /device:GPU:0 with 13775 MB memory:  -> name: Tesla T4, compute capability: 7.5", "I"),
        log("name: RTX 3080 computeCapability: 8.6", "I")
        + log("Successfully opened dynamic library libcublas.so.11", "I")
        + error("Blas GEMM launch failed : a.shape=(1, 2)"),
        'File "/a/site-packages/cupy/linalg/product.py", line 3, in forward\nRuntimeError: no kernel image '
        "is available for execution",
    ],
)
def test_near_misses(text):
    assert cause_of(text) != CAUSE


def test_a_gpu_newer_than_the_wheel(notebook):
    with fake_nvml.installed_in(notebook, gpu("RTX 5090", capability=(12, 0))):
        diagnosis = notebook.diagnose(raising(BAD_HANDLE))
    assert (diagnosis.cause, diagnosis.confidence) == (CAUSE, "confirmed")
    assert "RTX 5090 has compute capability 12.0" in diagnosis.headline and "CUDA 12.8" in diagnosis.remedies[0]


def test_caffe_on_a_gpu_too_old_for_cudnn(notebook, tmp_path):
    program(tmp_path, "caffe", CAFFE)
    with fake_nvml.installed_in(notebook, gpu("GeForce GT 630", capability=(2, 1)), driver="390.157", cuda=9010):
        notebook.execute("!./caffe train --solver=solver.prototxt")
    diagnosis = notebook.last()
    assert (diagnosis.cause, diagnosis.confidence) == (CAUSE, "confirmed")
    assert diagnosis.headline == "GeForce GT 630 has compute capability 2.1, but cuDNN needs 3.0"
    for setting in ("-gencode arch=compute_20,code=sm_21", "USE_CUDNN := 1", "Makefile.config", "CommonSettings.props"):
        assert setting in " ".join(diagnosis.remedies)


def test_caffe_on_a_newer_gpu_is_not_blamed_on_it(notebook, tmp_path):
    program(tmp_path, "caffe", CAFFE)
    with fake_nvml.installed_in(notebook, gpu(), driver="418.87", cuda=10010):
        notebook.execute("!./caffe train")
    diagnosis = notebook.last()
    assert diagnosis.cause != CAUSE and diagnosis.confidence != "confirmed"


EXCERPTS = [
    "LLVM ERROR: PTX version 8.4 does not support target 'sm_121'. Minimum required PTX version is 8.8.",
]


@pytest.mark.parametrize("text", EXCERPTS)
def test_an_excerpt_names_it(text):
    assert cause_of(text) == CAUSE
