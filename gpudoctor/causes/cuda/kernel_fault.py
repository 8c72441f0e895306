"""A GPU kernel crashed, hung or met a hardware fault, and took the CUDA context with it."""

from __future__ import annotations

from collections.abc import Callable

from gpudoctor.causes.cause import HUNCH, LIKELY, POSSIBLE, PROOF, STRONG, Cause, Finding, Match, Sign
from gpudoctor.causes.shared.cuda import SYMPTOMS, is_ours, signs

_RESTART = "Restart the kernel. Until then every GPU call fails, with errors that are only effects of this one."
_TIMED_OUT = Finding(
    "A GPU kernel ran so long that the display's watchdog stopped it",
    remedies=[
        _RESTART,
        "Use a smaller batch, or a GPU that drives no display.",
        "On Windows and WSL, raise `TdrDelay` in the registry, and reboot.",
    ],
)
_HARDWARE = Finding(
    "The GPU reports a hardware fault that it cannot correct",
    remedies=[
        "Reboot, or move to another GPU. On Colab, Kaggle or a cloud, start a new machine.",
        "Run `nvidia-smi -q -d ECC`, and look for `Xid` in `sudo dmesg`. If it comes back, the card needs replacing.",
    ],
)
_BAD_ADDRESS = "A GPU kernel used an invalid address, and the GPU is unusable until a restart"
_CRASHED = "A GPU kernel crashed, and the GPU is unusable until a restart"
_ASSERTED = "An assertion failed inside a GPU kernel, and the GPU is unusable until a restart"


def _always(finding: Finding) -> Callable[[Match], Finding]:
    return lambda match: finding


CAUSE = Cause(
    id="cuda.kernel-fault",
    summary=_CRASHED,
    explanation=(
        "The GPU runs behind Python, so the fault is reported by some later op, often a copy or a cuDNN call. "
        "Indices out of range, tensors of over 2^31 elements, custom ops and unstable hardware are the usual sources."
    ),
    check="After a restart, run the same step on the CPU, which checks indices.",
    remedies=[
        _RESTART,
        "Run one step under `tf.device('/CPU:0')`: a bad index or label then gives a clear error.",
        "Set `CUDA_LAUNCH_BLOCKING=1` before importing TensorFlow, so that the error comes from the op at fault.",
        "If it strikes at random, update the driver, undo any overclocking, and check power and heat.",
    ],
    is_narrow=True,
    signs=[
        *signs(["CUDA_ERROR_{ILLEGAL_ADDRESS|MISALIGNED_ADDRESS|INVALID_ADDRESS_SPACE}"], PROOF, _BAD_ADDRESS),
        *signs(["an illegal memory access was encountered", "vs. 0) misaligned address"], PROOF, _BAD_ADDRESS),
        *signs(["CUDA_ERROR_{LAUNCH_FAILED|ILLEGAL_INSTRUCTION|HARDWARE_STACK_ERROR|INVALID_PC}"], PROOF),
        *signs(["unspecified launch failure", "an illegal instruction was encountered"], PROOF),
        *signs(["CUDA_ERROR_ASSERT", "device-side assert triggered"], PROOF, _ASSERTED),
        Sign("CUDA_ERROR_LAUNCH_TIMEOUT", PROOF, _always(_TIMED_OUT), is_ours),
        Sign("the launch timed out and was terminated", PROOF, _always(_TIMED_OUT), is_ours),
        Sign("CUDA_ERROR_{ECC|NVLINK}_UNCORRECTABLE", PROOF, _always(_HARDWARE)),
        Sign("uncorrectable {ECC|NVLink} error", PROOF, _always(_HARDWARE)),
        Sign("GPU has fallen off the bus", PROOF, _always(_HARDWARE)),
        Sign("GPU is lost. Reboot", PROOF, _always(_HARDWARE)),
        *signs(["Error polling for event status", "Unexpected Event status: 1"], STRONG),
        *signs(["GPU sync failed", "could not synchronize on CUDA context", "Error recording CUDA event"], LIKELY),
        *signs(["CUDNN_STATUS_{EXECUTION_FAILED|MAPPING_ERROR}"], LIKELY, gives_way=True),
        *signs(SYMPTOMS, HUNCH),
        *signs(["Could not synchronize CUDA stream", "failed to synchronize the stop event"], LIKELY),
        Sign(
            "{CPU->GPU|GPU->CPU|GPU->GPU} Memcpy failed",
            POSSIBLE,
            "An earlier failure on the GPU has left its stream unusable until a restart",
            gives_way=True,
        ),
    ],
)
