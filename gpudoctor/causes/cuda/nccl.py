"""A collective op across GPUs failed."""

from __future__ import annotations

import shutil
from dataclasses import replace
from typing import TYPE_CHECKING

from gpudoctor.causes.cause import LIKELY, PROOF, STRONG, Cause, Finding, Match, Sign
from gpudoctor.causes.shared.cuda import is_ours, signs
from gpudoctor.core.wording import size

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

_SHARED_MEMORY = "/dev/shm"
_ENOUGH = 256 * 2**20  # Docker gives 64 MiB
_MORE_SHARED_MEMORY = "In a container, start it with `--shm-size=1g` or `--ipc=host`."
_WITHOUT_NCCL = "Avoid NCCL: `tf.distribute.MirroredStrategy(cross_device_ops=tf.distribute.ReductionToOneDevice())`."
_READ_THE_LOG = "Set `NCCL_DEBUG=INFO` before importing TensorFlow, and read the first `NCCL WARN` line."
_NO_ROOM = "NCCL cannot get the shared memory through which the GPUs talk"


def _says_absent(match: Match) -> Finding:
    return Finding(
        "`MirroredStrategy` uses NCCL, which this build lacks, as all do on Windows", remedies=[_WITHOUT_NCCL]
    )


def _advises(match: Match) -> list[str]:
    if match.report.has("unhandled system error"):
        return [_MORE_SHARED_MEMORY, _READ_THE_LOG, _WITHOUT_NCCL]
    if match.report.has("unhandled cuda error"):
        return ["Leave NCCL some GPU memory: set `TF_FORCE_GPU_ALLOW_GROWTH=true` first.", _READ_THE_LOG, _WITHOUT_NCCL]
    return [_READ_THE_LOG, _WITHOUT_NCCL]


def _examine(scene: Scene, match: Match) -> Finding | None:
    from gpudoctor.system.stack.remedies import set_before_tensorflow

    if "op" in match:
        return None
    try:
        total, _, free = shutil.disk_usage(_SHARED_MEMORY)
    except OSError:
        return None
    if free < _ENOUGH and scene.report.has("system error", "ncclSystemError", "shared memory", "No space left"):
        return Finding(
            f"{_NO_ROOM}: `{_SHARED_MEMORY}` has {size(free)} free of {size(total)}",
            fixes=[set_before_tensorflow("Let NCCL do without shared memory, more slowly", "NCCL_SHM_DISABLE", "1")],
            remedies=[_MORE_SHARED_MEMORY, _WITHOUT_NCCL],
            probed=True,
        )
    log = set_before_tensorflow("Make NCCL log what it fails at", "NCCL_DEBUG", "INFO")
    evidence = f"`{_SHARED_MEMORY}` has {size(free)} free."
    return Finding(evidence=[evidence], fixes=[replace(log, kind="investigate")], settles=False)


CAUSE = Cause(
    id="cuda.nccl",
    summary="NCCL, which combines the GPUs' results, failed",
    explanation=(
        "NCCL says only which kind of call failed. A system error is usually too little shared memory in a container, "
        "or the wrong network interface. A CUDA error is usually a full GPU or an old driver."
    ),
    check="Run again with `NCCL_DEBUG=INFO`, and read the first `NCCL WARN` line.",
    remedies=[
        _MORE_SHARED_MEMORY,
        _READ_THE_LOG,
        "Leave NCCL some GPU memory with `TF_FORCE_GPU_ALLOW_GROWTH=true`. Across machines, set `NCCL_SOCKET_IFNAME`.",
        _WITHOUT_NCCL,
    ],
    signs=[
        Sign(
            "NCCL: {kind=unhandled system error|unhandled cuda error|internal error|invalid usage|invalid argument}",
            PROOF,
            "NCCL, which combines the GPUs' results, failed with `{kind}`",
            is_ours,
            advice=_advises,
            gives_way=True,
        ),
        *signs(
            [
                "Error invoking NCCL",
                "NCCL: remote process exited",
                "NCCL operation …failed",
                "NCCL communicator was aborted",
            ],
            STRONG,
            advice=_advises,
        ),
        *signs(
            ["NCCL WARN Error while {creating|attaching to} shared memory", "NCCL WARN Call to posix_fallocate"],
            PROOF,
            _NO_ROOM,
            advice=(_MORE_SHARED_MEMORY, _WITHOUT_NCCL),
        ),
        *signs(
            ["NCCL WARN {Cuda failure|Duplicate GPU|Bootstrap|Call to|Connect to|socketStartConnect}"],
            STRONG,
            advice=_advises,
        ),
        Sign("No OpKernel was registered to support Op Nccl{op}", PROOF, _says_absent),
        Sign(
            "libnccl.so.{number:int}: cannot open shared object file",
            STRONG,
            "NCCL is not installed",
            is_ours,
            advice=("Run `pip install nvidia-nccl-cu12` (for CUDA 12), and restart.", _WITHOUT_NCCL),
        ),
        Sign(
            "nccl{call} failed: {kind=unhandled system error|unhandled cuda error|internal error"
            "|invalid usage|invalid argument|remote process exited}",
            PROOF,
            "NCCL, which combines the GPUs' results, failed in `nccl{call}` with `{kind}`",
            is_ours,
            advice=_advises,
            gives_way=True,
        ),
        Sign(
            "NCCL WARN {NET/Socket|NET/IB : Got completion|failed to open CUDA IPC handle}",
            LIKELY,
            when=is_ours,
            advice="Set `NCCL_SOCKET_IFNAME` to the interface that joins the machines, or `NCCL_IB_DISABLE=1`.",
        ),
        Sign(
            "unhandled {system|cuda} error",
            STRONG,
            when=lambda match: match.report.ran_through("nccl"),
            generic=True,
            advice=_advises,
        ),
    ],
    examine=_examine,
)
