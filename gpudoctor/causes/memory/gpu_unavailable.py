"""There is no room on the GPU to start: another process, or TensorFlow's own reservation, leaves too little."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from gpudoctor.causes.cause import (
    HUNCH,
    LIKELY,
    POSSIBLE,
    PROOF,
    RULED_OUT,
    STRONG,
    Cause,
    Finding,
    Match,
    RuledOut,
    Sign,
)
from gpudoctor.causes.memory.shared.gpu_holders import held_by_others, memory_growth, reservation
from gpudoctor.causes.shared.cuda import (
    CUDNN_FAILED,
    CUDNN_NOT_STARTED,
    NO_BLAS,
    NO_CONVOLUTION,
    NO_CUDNN,
    is_caffe,
    is_ours,
    is_symptom,
    signs,
    stack_of,
)
from gpudoctor.core.wording import size
from gpudoctor.probes.allocator import XLA_WORDINGS

if TYPE_CHECKING:
    from gpudoctor.core.machine import Gpu
    from gpudoctor.scene.scene import Scene
    from gpudoctor.system.stack.facts import Stack

_ROOM_TO_START = 400 * 2**20  # roughly what cuDNN and cuBLAS take outside TensorFlow's own pool
# These are this cause's only where another process has left the allocator too little.
_FULL_POOL = (*XLA_WORDINGS, "ResourceExhaustedError…failed to allocate memory", "Dst tensor is not initialized")
_NO_CUDNN = "cuDNN cannot start, most often because too little GPU memory is free"
_NO_CUBLAS = "cuBLAS cannot start, most often because too little GPU memory is free"
_NO_CONTEXT = "The GPU is too full even to start CUDA, so another process holds it"
_EXCLUSIVE = "The GPU is busy: another process holds it, or it is set to serve one process at a time"
_GROW = (
    (
        "Close other programs that use the GPU, restart, and set `TF_FORCE_GPU_ALLOW_GROWTH=true` before "
        "importing TensorFlow."
    ),
    (
        "If `nvidia-smi` shows the GPU empty, run `gpudoctor check`: a cuDNN or CUDA that does not suit fails "
        "in the same way."
    ),
)


def _says_free(match: Match) -> str:
    return f"Only {size(match.number('free'))} of the GPU's {size(match.number('total'))} is free, too little for cuDNN"


def _is_mismatched(stack: Stack) -> bool:
    """Whether a version or architecture is wrong, which outranks a full GPU: that is TensorFlow's normal state."""
    from gpudoctor.system.stack.hardware_links import capability_link, driver_link
    from gpudoctor.system.stack.library_links import cudnn_link

    misfits = ("cuda.cudnn-version", "cuda.compute-capability", "cuda.driver")
    links = (check(stack) for check in (driver_link, capability_link, cudnn_link))
    return any(link.status == "broken" and link.cause in misfits for link in links)


def _involved(gpus: list[Gpu], match: Match) -> list[Gpu]:
    """The GPU that failed, which is the first unless the error says otherwise. A full neighbour proves nothing."""
    named = re.search(r"(?:GPU[:_]|ordinal )(\d{1,3})", f"{match.report.device} {match.passage.text}")
    numbered = [gpu for gpu in gpus if gpu.tensorflow_index == int(named[1] if named else 0)]
    if numbered:
        return numbered
    return gpus if len(gpus) == 1 or all(held_by_others([gpu]) for gpu in gpus) else []


def _examine(scene: Scene, match: Match) -> Finding | RuledOut | None:
    stack = stack_of(scene)
    if is_symptom(match) and not is_caffe(match) and _is_mismatched(stack):
        return None
    gpus = _involved(stack.gpus, match)
    if taken := held_by_others(gpus):
        return taken
    free = [(gpu.memory_free, gpu) for gpu in gpus if gpu.memory_free is not None]
    is_the_pool = "allocator" in match or scene.report.has(*_FULL_POOL)
    if not free or is_the_pool or scene.error is None:  # a process that has ended holds nothing now
        return None
    least, gpu = min(free, key=lambda pair: pair[0])
    if least > (gpu.memory_total or 0) / 2:
        return RULED_OUT if is_symptom(match) else None
    return _little_left(gpu, least)


def _little_left(gpu: Gpu, free: int) -> Finding:
    """The finding that no other process fills the GPU, but this kernel's own reservation may."""
    is_full = free < _ROOM_TO_START and gpu.reserved_by_this_kernel is not None
    headline = f"TensorFlow's reservation leaves only {size(free)} of GPU {gpu.index} free for cuDNN and cuBLAS"
    evidence = [f"{size(free)} of {size(gpu.memory_total or 0)} is free on GPU {gpu.index}.", reservation(gpu)]
    return Finding(headline if is_full else "", evidence, [memory_growth()], settles=is_full, probed=True)


CAUSE = Cause(
    id="memory.gpu-unavailable",
    summary="Too little GPU memory is free for TensorFlow to start its work",
    explanation=(
        "TensorFlow reserves nearly all free GPU memory as it starts, and keeps it until its process ends. That is not "
        "a leak, but it leaves little for cuDNN and cuBLAS, and almost nothing for a second notebook."
    ),
    check="Run `nvidia-smi`, and see which processes hold the GPU's memory.",
    remedies=[
        "Shut down other notebooks and programs that use the GPU (`nvidia-smi` lists them), and restart this kernel.",
        "Set `TF_FORCE_GPU_ALLOW_GROWTH=true` before importing TensorFlow, so that it takes only what it needs.",
        "On a machine with several GPUs, choose a free one with `CUDA_VISIBLE_DEVICES`.",
    ],
    is_narrow=True,
    signs=[
        *signs(
            ["CUDNN_STATUS_ALLOC_FAILED"], PROOF, "cuDNN cannot get GPU memory to start", advice=_GROW, gives_way=True
        ),
        *signs(
            ["CUBLAS_STATUS_ALLOC_FAILED", "cublas handle: the resource allocation failed"],
            PROOF,
            "cuBLAS cannot get GPU memory to start",
            advice=_GROW,
            gives_way=True,
        ),
        *signs(["create cudnn handle: CUDNN_STATUS_INTERNAL_ERROR"], STRONG, _NO_CUDNN, advice=_GROW, gives_way=True),
        *signs(
            ["failed to create cublas handle", "CUBLAS_STATUS_NOT_INITIALIZED"],
            STRONG,
            _NO_CUBLAS,
            advice=_GROW,
            gives_way=True,
        ),
        *signs(["Failure to initialize cublas may be due to OOM"], STRONG, _NO_CUBLAS, advice=_GROW, gives_way=True),
        *signs(
            ["cuSolverDN instance", "cusolverDnCreate", "Failed to create cuFFT", "failed to make cuFFT"],
            LIKELY,
            advice=_GROW,
        ),
        *signs(
            ["cuDevicePrimaryCtxRetain: …CUDA_ERROR_OUT_OF_MEMORY", "cuCtxCreate: CUDA_ERROR_OUT_OF_MEMORY"],
            PROOF,
            _NO_CONTEXT,
        ),
        *signs(["failed initializing StreamExecutor …CUDA_ERROR_OUT_OF_MEMORY"], PROOF, _NO_CONTEXT),
        *signs(
            ["on GPU:{index:int} failed. Status: out of", "cuInit: …CUDA_ERROR_OUT_OF_MEMORY"],
            PROOF,
            _NO_CONTEXT,
        ),
        *signs(
            ["device{s are| is|(s) is/are} busy or unavailable", "CUDA_ERROR_DEVICE_UNAVAILABLE"], PROOF, _EXCLUSIVE
        ),
        *signs(["cuDevicePrimaryCtxRetain: CUDA_ERROR_INVALID_DEVICE"], LIKELY, _EXCLUSIVE),
        *signs(["InternalError: Failed to create session"], LIKELY),
        Sign(
            "Memory usage: {free:int} bytes free, {total:int} bytes total",
            PROOF,
            _says_free,
            lambda match: match.number("free") < _ROOM_TO_START and match.number("total") > 0,
            advice=_GROW,
            gives_way=True,
        ),
        Sign(
            "device:GPU:{index:int} with {megabytes:int} MB {allocator=memory|RAM}",
            PROOF,
            "TensorFlow got only {megabytes} MB of GPU {index}, so another process holds the rest",
            lambda match: (
                match.number("megabytes") * 2**20 < _ROOM_TO_START and not match.report.has("PluggableDevice")
            ),
            at_startup=True,
        ),
        Sign(
            "failed to allocate {amount} ({count:int} bytes) from device: …CUDA_ERROR_OUT_OF_MEMORY",
            LIKELY,
            at_startup=True,
        ),
        Sign("OOM when allocating tensor …by allocator {allocator=GPU_|gpu_async}", HUNCH),
        *(Sign(wording, HUNCH) for wording in _FULL_POOL),
        *signs(NO_CONVOLUTION, LIKELY, _NO_CUDNN, advice=_GROW),
        *signs(NO_BLAS, LIKELY, _NO_CUBLAS, advice=_GROW),
        *signs(["CUDNN_STATUS_INTERNAL_ERROR", "create cudnn handle"], LIKELY, _NO_CUDNN, advice=_GROW),
        *signs((*NO_CUDNN, *CUDNN_NOT_STARTED, *CUDNN_FAILED), POSSIBLE, _NO_CUDNN, advice=_GROW),
        *signs(["Failed to create cuBlas instance", "cublasLtCreate…failed"], LIKELY, _NO_CUBLAS, advice=_GROW),
        Sign("CUDA_ERROR_OUT_OF_MEMORY", POSSIBLE, when=is_ours, at_startup=True, gives_way=True),
        Sign(
            "no supported devices found for platform CUDA",
            LIKELY,
            "XLA can start on no GPU, most often because another process fills it",
            is_ours,
            gives_way=True,
        ),
        Sign(
            "{Gpu|Cuda}LaunchKernel(…status: Internal: out of memory",
            STRONG,
            "The GPU has no room left to load a kernel, outside the memory that TensorFlow has reserved",
            advice=_GROW,
        ),
        Sign(
            "{freeMemory|Free memory}: {megabytes:int}.{fraction:int}MiB",
            PROOF,
            "Only {megabytes} MiB of the GPU was free at the start, so another process holds the rest",
            lambda match: match.number("megabytes") * 2**20 < _ROOM_TO_START and not match.report.has("Found device 1"),
            at_startup=True,
            gives_way=True,
        ),
    ],
    examine=_examine,
)
