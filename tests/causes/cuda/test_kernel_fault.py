import pytest
from gpu_errors import NO_ALGORITHM, assert_explained, cause_of, error, log

CAUSE = "cuda.kernel-fault"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (
            log("failed to query event: CUDA_ERROR_ILLEGAL_ADDRESS")
            + log("Could not create cudnn handle: CUDNN_STATUS_INTERNAL_ERROR")
            + error(NO_ALGORITHM, "UnknownError"),
            "invalid address",
        ),
        (log("Error polling for event status: CUDA_ERROR_LAUNCH_TIMEOUT: the launch timed out"), "TdrDelay"),
        (error("CUDA_ERROR_ECC_UNCORRECTABLE: uncorrectable ECC error encountered"), "hardware"),
        (error("GPU sync failed"), "restart"),
        ("Check failed: error == cudaSuccess (4 vs. 0)  unspecified launch failure", "crashed"),
    ],
)
def test_it_is_recognised(text, words):
    assert_explained(text, CAUSE, words)


@pytest.mark.parametrize(
    "text",
    [
        error("Blas GEMM launch failed : a.shape=(1, 2)"),
        'File "/a/site-packages/cupy/core.py", line 3, in run\nCUDARuntimeError: cudaErrorAssert: '
        "device-side assert triggered",
    ],
)
def test_near_misses(text):
    assert cause_of(text) != CAUSE


EXCERPTS = [
    "F source.cc:1] CPU->GPU Memcpy failed",
]


@pytest.mark.parametrize("text", EXCERPTS)
def test_an_excerpt_names_it(text):
    assert cause_of(text) == CAUSE
