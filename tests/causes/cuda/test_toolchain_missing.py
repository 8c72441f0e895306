import fake_nvml
import pytest
from gpu_errors import assert_explained, cause_of, error, log, raising

CAUSE = "cuda.toolchain-missing"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (
            log("Can't find libdevice directory ${CUDA_DIR}/nvvm/libdevice.", "W")
            + error("JIT compilation failed. [Op:Sqrt]", "UnknownError"),
            "`libdevice.10.bc`",
        ),
        (
            error("No PTX compilation provider is available. Neither ptxas/nvlink", "UnavailableError"),
            "cannot find CUDA's `ptxas`",
        ),
        (
            log(
                "ptxas returned an error during compilation of ptx to sass: 'ptxas 12.3.103 has a bug that we "
                "think can affect XLA.'",
                "F",
            ),
            "12.3.103",
        ),
        (error("./bin/ptxas not found", "NotFoundError"), "cannot find CUDA's `ptxas`"),
        (
            error(
                "ptxas exited with non-zero error code 65280, output: Unsupported .version 7.8; current version "
                "is '7.5'"
            ),
            "too old",
        ),
    ],
)
def test_it_is_recognised(text, words):
    assert_explained(text, CAUSE, words)


@pytest.mark.parametrize(
    "text",
    [
        error("Failed to load PTX text as a module: CUDA_ERROR_INVALID_PTX: a PTX JIT compilation failed"),
        log("ptxas warning : Registers are spilled to local memory in function 'gemm_fusion'", "I"),
        log("Can't find libdevice directory ${CUDA_DIR}/nvvm/libdevice.", "W")
        + error("Incompatible shapes: [2] vs. [3]", "InvalidArgumentError"),
    ],
)
def test_near_misses(text):
    assert cause_of(text) != CAUSE


def test_the_check_up_confirms_it(notebook):
    notebook.run(
        "from unittest import mock\nfrom gpudoctor.system.stack import toolchain_link",
        "no_toolkit = mock.patch.object(toolchain_link, '_roots', lambda build: [])\nno_toolkit.start()",
    )
    try:
        with fake_nvml.installed_in(notebook, fake_nvml.gpu()):
            diagnosis = notebook.diagnose(raising("JIT compilation failed. [Op:Sqrt]", "UnknownError"))
    finally:
        notebook.run("no_toolkit.stop()")
    assert (diagnosis.cause, diagnosis.confidence) == (CAUSE, "confirmed")
    assert "`libdevice.10.bc`" in diagnosis.headline and diagnosis.fixes


EXCERPTS = [
    "W source.cc:1] Can't find libdevice directory ${CUDA_DIR}/nvvm/libdevice.\n"
    "InternalError: Graph execution error:\n"
    "\n"
    "Detected at node 'StatefulPartitionedCall_2' defined at (most recent call last):\n"
    '    File "run.py", line 3, in <module>\n'
    "      net.fit(x, y)",
    "W source.cc:1] Relying on driver to perform ptx compilation.\nModify $PATH to customize ptxas location.",
    "NotFoundError: ./libdevice.compute_30.10.bc not found",
    "InternalError: Loaded PTX assembler is too old for sm_90a. [Op:__inference_step_3]",
]


@pytest.mark.parametrize("text", EXCERPTS)
def test_an_excerpt_names_it(text):
    assert cause_of(text) == CAUSE
