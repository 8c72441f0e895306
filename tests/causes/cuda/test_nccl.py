import pytest
from gpu_errors import assert_explained, cause_of, error, raising

CAUSE = "cuda.nccl"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (error("NCCL: unhandled system error. Set NCCL_DEBUG=WARN for detail."), "`unhandled system error`"),
        (
            "host:1:2 [0] include/shm.h:48 NCCL WARN Error while creating shared memory segment nccl-shm-recv",
            "shared memory",
        ),
        (
            error("No OpKernel was registered to support Op 'NcclAllReduce' used by node", "InvalidArgumentError"),
            "Windows",
        ),
    ],
)
def test_it_is_recognised(text, words):
    assert_explained(text, CAUSE, words)


@pytest.mark.parametrize(
    "text",
    [
        "host:1:2 [0] NCCL INFO Using network Socket",
        "INFO:tensorflow:batch_all_reduce: 4 all-reduces with algorithm = nccl",
    ],
)
def test_near_misses(text):
    assert cause_of(text) != CAUSE


@pytest.mark.parametrize(
    ("free", "confidence", "variable"), [(2**26, "confirmed", "NCCL_SHM_DISABLE"), (2**33, "likely", "NCCL_DEBUG")]
)
def test_shared_memory_is_measured(notebook, free, confidence, variable):
    notebook.run(f"from unittest import mock\nshm = mock.patch('shutil.disk_usage', lambda path: ({free}, 0, {free}))")
    try:
        diagnosis = notebook.diagnose("shm.start()", raising("NCCL: unhandled system error."))
    finally:
        notebook.run("shm.stop()")
    assert (diagnosis.cause, diagnosis.confidence) == (CAUSE, confidence)
    assert "restart the kernel" in notebook.apply(diagnosis).stream()
    assert notebook.value(f"os.environ.pop({variable!r})")


EXCERPTS = [
    "tensorflow.python.framework.errors_impl.UnknownError: ncclCommInitRank failed: unhandled "
    "system error\n"
    "\t [[node HorovodBroadcast_w_0]]",
    "box:41:77 [0] transport/net_socket.cc:414 NCCL WARN NET/Socket : message truncated",
    "InternalError: unhandled system error\n\t [[{{node NcclAllReduce}}]]",
]


@pytest.mark.parametrize("text", EXCERPTS)
def test_an_excerpt_names_it(text):
    assert cause_of(text) == CAUSE
