import fake_stack
import pytest
from gpu_errors import assert_explained, cause_of, error, log

CAUSE = "cuda.fork"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (log("failed to enqueue async memcpy: CUDA_ERROR_NOT_INITIALIZED: initialization error"), "spawn"),
        (error("cudaGetDevice() failed. Status: initialization error"), "forked"),
    ],
)
def test_it_is_recognised(text, words):
    assert_explained(text, CAUSE, words)


@pytest.mark.parametrize(
    "text",
    [
        log("Could not create cudnn handle: CUDNN_STATUS_NOT_INITIALIZED"),
        error("Table not initialized.", "FailedPreconditionError"),
    ],
)
def test_near_misses(text):
    assert cause_of(text) != CAUSE


def test_a_real_forked_worker(start_kernel, tmp_path):
    (tmp_path / "libcuda.so.1").write_bytes(b"fake")
    diagnosis = start_kernel(**fake_stack.tensorflow(tmp_path / "site-packages")).diagnose(
        "%load_ext gpudoctor",
        """
        import mmap, multiprocessing, tensorflow
        driver = mmap.mmap((file := open("libcuda.so.1", "r+b")).fileno(), 0)
        multiprocessing.set_start_method("fork")
        def work(item):
            raise RuntimeError("Failed setting context: CUDA_ERROR_NOT_INITIALIZED: initialization error")
        """,
        "with multiprocessing.Pool(1) as pool:\n    pool.map(work, [1])",
    )
    assert (diagnosis.cause, diagnosis.confidence) == (CAUSE, "confirmed")


EXCERPTS = [
    "F source.cc:1] Check failed: CUDA_SUCCESS == cuCtxSetCurrent(cuda_context->context()) (0 vs. 3)",
]


@pytest.mark.parametrize("text", EXCERPTS)
def test_an_excerpt_names_it(text):
    assert cause_of(text) == CAUSE
