import fake_nvml
import pytest
from fake_nvml import gpu
from gpu_errors import assert_explained, cause_of, error, log, raising

CAUSE = "cuda.driver"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (
            log("failed call to cuInit: CUDA_ERROR_NO_DEVICE: no CUDA-capable device is detected")
            + log("kernel version 525.60.0 does not match DSO version 535.54.3 -- cannot find working devices"),
            "is 525.60.0, but its library is 535.54.3",
        ),
        (
            error("cudaGetDevice() failed. Status: CUDA driver version is insufficient for CUDA runtime version"),
            "too old",
        ),
        (log("failed call to cuInit: CUDA_ERROR_UNKNOWN: unknown error"), "does not start"),
        (
            log("failed call to cuInit: CUDA_ERROR_SYSTEM_DRIVER_MISMATCH: system has unsupported display driver"),
            "Reboot",
        ),
        ("NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver.", "not loaded"),
        (
            log("'cuModuleLoadData(&module, data)' failed with 'CUDA_ERROR_UNSUPPORTED_PTX_VERSION'", "W")
            + error("'cuLaunchKernel(function, gridX)' failed with 'CUDA_ERROR_INVALID_HANDLE' [Op:Cast]"),
            "too old",
        ),
    ],
)
def test_it_is_recognised(text, words):
    assert_explained(text, CAUSE, words)


@pytest.mark.parametrize(
    "text",
    [
        log("kernel version seems to match DSO: 535.54.3", "I"),
        log("Could not load dynamic library 'libcuda.so.1'; dlerror: libcuda.so.1: cannot open shared object file", "W")
        + log("kernel driver does not appear to be running on this host (a)", "I"),
        log("failed call to cuInit: CUDA_ERROR_UNKNOWN") + "KeyError: 'label'",
    ],
)
def test_near_misses(text):
    assert cause_of(text) != CAUSE


def test_the_check_up_confirms_it(notebook):
    with fake_nvml.installed_in(notebook, gpu(), driver="470.82.01", cuda=11040):
        diagnosis = notebook.diagnose(raising("Could not create cudnn handle: CUDNN_STATUS_NOT_INITIALIZED"))
    assert (diagnosis.cause, diagnosis.confidence) == (CAUSE, "confirmed")
    assert "470.82.01 is too old" in diagnosis.headline


EXCERPTS = [
    "E source.cc:1] failed call to cuInit: CUDA_ERROR_NOT_FOUND: named symbol not found",
    "I source.cc:1] libcuda reported version is: Not found: was unable to find libcuda.so DSO "
    "loaded into this program\n"
    "I source.cc:1] kernel reported version is: 470.57.2",
    "docker: Error response from daemon: nvidia-container-cli: initialization error: nvml error: "
    "driver not loaded: unknown.",
]


@pytest.mark.parametrize("text", EXCERPTS)
def test_an_excerpt_names_it(text):
    assert cause_of(text) == CAUSE
