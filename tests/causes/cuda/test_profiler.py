import pytest
from gpu_errors import assert_explained, cause_of, log, program

CAUSE = "cuda.profiler"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("==7== Error: Internal profiling error 4183:7.", "Manage GPU Performance Counters"),
        (
            "==7== Warning: ERR_NVGPUCTRPERM - The user does not have permission to profile on the target device.",
            "NVreg_",
        ),
        (log("cuptiSubscribe: error 35: CUPTI_ERROR_INSUFFICIENT_PRIVILEGES"), "SYS_ADMIN"),
        (
            "==7== NVPROF is profiling process 7, command: ./app -n 3\n======== Error: unified memory "
            "profiling failed.",
            "`nvprof --unified-memory-profiling off ./app -n 3`",
        ),
    ],
)
def test_it_is_recognised(text, words):
    assert_explained(text, CAUSE, words)


@pytest.mark.parametrize(
    "text",
    [
        log("Profiler found 1 GPUs", "I") + log("CUPTI activity buffer flushed", "I"),
        log("failed with error CUPTI_ERROR_INSUFFICIENT_PRIVILEGES")
        + "ValueError: Shapes (3,) and (4,) are incompatible",
    ],
)
def test_near_misses(text):
    assert cause_of(text) != CAUSE


@pytest.mark.parametrize(
    ("platform", "output", "step"),
    [
        ("'wsl'", "==7== Error: Internal profiling error 3959:999.", "Developer Settings"),
        ("'linux'", "==ERROR== ERR_NVGPUCTRPERM - The user does not have permission", "`sudo`"),
        ("'linux', in_container=True", "failed with error CUPTI_ERROR_INSUFFICIENT_PRIVILEGES", "SYS_ADMIN"),
    ],
)
def test_the_steps_suit_the_platform(notebook, tmp_path, platform, output, step):
    program(tmp_path, "nvprof", output)
    notebook.run(
        "from unittest import mock\nfrom gpudoctor.system import platform",
        f"host = mock.patch.object(platform, 'read_platform', lambda: platform.Platform({platform}))\nhost.start()",
    )
    try:
        notebook.execute("!./nvprof ./app")
        diagnosis = notebook.last()
    finally:
        notebook.run("host.stop()")
    assert diagnosis.cause == CAUSE and step in diagnosis.remedies[0]


def test_the_command_is_offered_without_unified_memory(notebook, tmp_path):
    (tmp_path / "nvprof").write_text(
        '#!/bin/sh\n[ "$2" = off ] && echo "profiled $3 $4" && exit\n'
        "echo '======== Error: unified memory profiling failed.'; exit 1"
    )
    (tmp_path / "nvprof").chmod(0o755)
    notebook.execute("size = 3\n!./nvprof ./app {size}")
    diagnosis = notebook.last()
    assert diagnosis.fixes[0].code == "!./nvprof --unified-memory-profiling off ./app {size}"
    assert "profiled ./app 3" in notebook.apply(diagnosis).stream()


EXCERPTS = [
    "E source.cc:1] cuptiSubscribe: ignored due to a previous error.",
    "AlreadyExistsError: Another profiling session active.",
]


@pytest.mark.parametrize("text", EXCERPTS)
def test_an_excerpt_names_it(text):
    assert cause_of(text) == CAUSE
