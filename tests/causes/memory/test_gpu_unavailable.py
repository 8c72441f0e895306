import signal
import threading

import fake_nvml
import pytest
from fake_nvml import GIB, gpu
from gpu_errors import NO_ALGORITHM, assert_explained, cause_of, error, log, raising

CAUSE = "memory.gpu-unavailable"
NO_BLAS = "Blas GEMM launch failed : a.shape=(8, 4), b.shape=(4, 2), m=8, n=2, k=4 [Op:MatMul]"
OOM = "OOM when allocating tensor with shape[32,64] and type float on /device:GPU:0 by allocator GPU_0_bfc"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (error("Blas xGEMV launch failed : a.shape=[1,4,4]"), "cuBLAS cannot start"),
        (
            log("Could not create cudnn handle: CUDNN_STATUS_NOT_INITIALIZED")
            + log("Memory usage: 8323072 bytes free, 4294967296 bytes total.")
            + log("Possibly insufficient driver version: 535.1")
            + error("DNN library is not found.", "UnimplementedError"),
            "7.9 MiB of the GPU's 4.0 GiB",
        ),
        (error("CUDA runtime implicit initialization on GPU:0 failed. Status: out of memory"), "another process"),
        (error("cudaSetDevice() on GPU:0 failed. Status: all CUDA-capable devices are busy or unavailable"), "busy"),
        (
            log("Created device /job:localhost/replica:0/task:0/device:GPU:0 with 113 MB memory:  -> device: 0", "I")
            + error(OOM, "ResourceExhaustedError"),
            "only 113 MB",
        ),
    ],
)
def test_it_is_recognised(text, words):
    assert_explained(text, CAUSE, words)


@pytest.mark.parametrize(
    "text",
    [
        log("Created device /job:localhost/replica:0/task:0/device:GPU:0 with 13775 MB memory", "I")
        + error(OOM, "ResourceExhaustedError"),
        log("Loaded runtime CuDNN library: 7.5.0 but source was compiled with: 7.6.4.")
        + error(NO_ALGORITHM, "UnknownError"),
    ],
)
def test_near_misses(text):
    assert cause_of(text) != CAUSE


@pytest.mark.cards_vary
def test_the_holder_is_stopped_only_while_it_is_that_process(notebook, tmp_path):
    with (
        fake_nvml.gpu_process(tmp_path) as other,
        fake_nvml.installed_in(notebook, gpu(processes={other.pid: 14 * GIB})),
    ):
        diagnosis = notebook.diagnose(raising(NO_BLAS))
        stop, growth = diagnosis.fixes
        assert "train.py" in stop.title and "stops process" in stop.consequences[0] and "ALLOW_GROWTH" in growth.code

        reused = notebook.execute(stop.code.replace("create_time() - ", "create_time() - 60 - "))
        assert "nothing was stopped" in reused.traceback and other.poll() is None

        threading.Thread(target=other.wait).start()  # as its parent, collect it once it ends
        assert "has ended" in notebook.apply(diagnosis).stream() and other.wait() == -signal.SIGTERM


def test_a_stranger_is_named_but_not_stopped(notebook):
    with fake_nvml.installed_in(notebook, gpu(processes={2**22 + 1: 14 * GIB})):
        diagnosis = notebook.diagnose(raising(NO_BLAS))
    assert diagnosis.headline.startswith("Process 4194305 holds 14.0 GiB")
    assert not any("terminate" in fix.code for fix in diagnosis.fixes)


def test_tensorflows_own_reservation(notebook):
    with fake_nvml.installed_in(notebook, gpu(processes={"self": 15 * GIB - fake_nvml.RESERVED - 2**26})):
        diagnosis = notebook.diagnose(raising(NO_BLAS))
    assert (diagnosis.cause, diagnosis.confidence) == (CAUSE, "confirmed") and "64.0 MiB" in diagnosis.headline
    assert "not a leak" in diagnosis.text and "restart" in diagnosis.fixes[0].consequences[0]


def test_a_full_neighbour_is_not_blamed(notebook):
    with fake_nvml.installed_in(notebook, gpu(processes={"self": GIB}), gpu(processes={2**22 + 1: 14 * GIB})):
        assert notebook.diagnose(raising(NO_BLAS)).confidence != "confirmed"


def test_an_empty_gpu_rules_it_out(notebook):
    with fake_nvml.installed_in(notebook, gpu(processes={"self": GIB})):
        assert notebook.diagnose(raising(NO_BLAS)).cause != CAUSE


EXCERPTS = [
    "F source.cc:1] Attempting to fetch value instead of handling error Internal: no supported "
    "devices found for platform CUDA",
    "F source.cc:1] Non-OK-status: GpuLaunchKernel(FillPhiloxRandomKernelLaunch<Distribution>, "
    "blocks, size, 0, d.stream()) status: Internal: out of memory",
    "I source.cc:1] Found device 0 with properties:\n"
    "totalMemory: 10.76GiB freeMemory: 121.50MiB\n"
    "tensorflow.python.framework.errors_impl.ResourceExhaustedError: OOM when allocating tensor "
    "with shape[3,3,64,64] and type float on /job:localhost/replica:0/task:0/device:GPU:0 by "
    "allocator GPU_0_bfc",
]


@pytest.mark.parametrize("text", EXCERPTS)
def test_an_excerpt_names_it(text):
    assert cause_of(text) == CAUSE
