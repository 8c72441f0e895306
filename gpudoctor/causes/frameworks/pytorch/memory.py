"""PyTorch runs out of GPU memory."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from gpudoctor.causes.cause import HUNCH, LIKELY, POSSIBLE, PROOF, STRONG, Cause, Finding, Match, Sign, advising
from gpudoctor.causes.frameworks import common
from gpudoctor.causes.frameworks.pytorch.usage import usage_in
from gpudoctor.core.wording import size

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

_OUT_OF_MEMORY = "{CUDA|HIP|XPU} out of memory"
_SMALLER_BATCH = (
    "Halve the `DataLoader`'s `batch_size` until it fits. With a Hugging Face `Trainer`, halve "
    "`per_device_train_batch_size` and double `gradient_accumulation_steps`."
)
_NO_GRADIENTS = "Evaluate and predict under `torch.no_grad()`, and add up `loss.item()`, not `loss`."
_HALF_PRECISION = "Run the forward pass under `torch.autocast`, or use shorter sequences or smaller images."
_DEFRAGMENT = "Set `PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True` before importing PyTorch, and restart."
_SMALLER_WEIGHTS = "Load the weights in 16 bits, or quantised to 8 or 4, or use a smaller model. No batch size helps."
_FEWER_TRAINED = "Train fewer weights, by freezing layers or with LoRA, or use an optimizer with less state."
_MOVING_WEIGHTS = ("_apply", "from_pretrained", "default_restore_location")


def _ran(match: Match, functions: tuple[str, ...]) -> bool:
    return any(frame.function.rpartition(".")[2] in functions for frame in match.report.frames if not frame.is_users)


def _in_the_optimizer(match: Match) -> bool:
    """The innermost frame, since a step may also run the whole forward pass."""
    return any("/torch/optim/" in frame.file.replace("\\", "/") for frame in match.report.frames[-1:])


def _says(match: Match) -> Finding:
    usage = usage_in(match.report)
    if usage.asked and usage.total and usage.is_one_tensor:
        headline = f"One tensor of {size(usage.asked)} is larger than the GPU's whole {size(usage.total)}"
    elif _ran(match, _MOVING_WEIGHTS):
        headline = "The GPU ran out of memory while a model's weights were being put on it"
    elif _in_the_optimizer(match):
        headline = "The GPU has no room for the optimizer's state"
    elif usage.asked and usage.total and usage.tensors:
        headline = (
            f"PyTorch's tensors fill {size(usage.tensors)} of the GPU's {size(usage.total)}, and {size(usage.asked)} "
            "more does not fit"
        )
    else:
        headline = f"PyTorch cannot get {size(usage.asked)} of GPU memory" if usage.asked else ""
    return Finding(headline, breakdown=usage.breakdown)


def _advises(match: Match) -> list[str]:
    usage = usage_in(match.report)
    if _ran(match, _MOVING_WEIGHTS):
        return [_SMALLER_WEIGHTS, common.FREE]
    if _in_the_optimizer(match):
        return [_FEWER_TRAINED, common.FREE]
    usual = common.KERAS_MEMORY if match.report.through_keras else (_SMALLER_BATCH, _NO_GRADIENTS, _HALF_PRECISION)
    if usage.is_one_tensor:
        return ["Make that tensor smaller: use fewer rows at a time, shorter sequences or smaller images.", usual[0]]
    if usage.is_fragmented and match.report.has("CUDA out of memory"):
        return [_DEFRAGMENT, *usual]
    return [*usual, common.FREE]


def _says_taken(match: Match) -> Finding:
    usage = usage_in(match.report)
    headline = f"Other processes hold about {size(usage.others)} of the GPU's {size(usage.total or 0)}"
    return Finding(headline, breakdown=usage.breakdown)


def _examine(scene: Scene, match: Match) -> Finding | None:
    from gpudoctor.causes.memory.shared.loop_batch import examine_batch

    taken = common.taken_by_others(scene, match)
    if (taken and taken.settles) or not match.report.has(_OUT_OF_MEMORY, "MPS backend", "buffer size", "OutOfMemory"):
        return None  # memory.gpu-unavailable looks next
    if _ran(match, _MOVING_WEIGHTS) or _in_the_optimizer(match):
        return None
    usage = usage_in(match.report)
    finding = examine_batch(scene, usage.asked, usage.total and usage.total - usage.outside)
    return finding and replace(finding, remedies=finding.remedies or _advises(match)[1:])


def _examine_holders(scene: Scene, match: Match) -> Finding | None:
    taken = common.taken_by_others(scene, match)
    return taken or (Finding() if usage_in(match.report).is_taken else None)


_OOM = Cause(
    id="memory.gpu-oom",
    summary="The program's own tensors do not fit on the GPU",
    explanation="Training keeps every layer's output for the whole batch. The failed tensor is the last straw.",
    check="See whether it fits with a batch of 1.",
    remedies=[_SMALLER_BATCH, _NO_GRADIENTS, _HALF_PRECISION, common.FREE],
    is_narrow=True,
    signs=advising(
        _advises,
        [
            Sign(_OUT_OF_MEMORY, PROOF, _says, gives_way=True),
            Sign("MPS backend out of memory", PROOF, _says, gives_way=True),
            Sign("kIOGPUCommandBufferCallbackErrorOutOfMemory", STRONG),
            Sign("Invalid buffer size: {whole:int}", STRONG, _says),
            Sign("{OutOfMemoryError|RuntimeError}: Allocation on device", STRONG, _says),
            Sign("{is allocated|reserved in total} by PyTorch", STRONG, _says),
            Sign("{CUDA error|HIP error|cuda runtime error (2)}: out of memory", LIKELY),
            Sign("Unable to find a valid cuDNN algorithm", LIKELY, "cuDNN has no room on the GPU for a convolution"),
            Sign("cuDNN error: CUDNN_STATUS_NOT_SUPPORTED. This error may appear if", POSSIBLE),
            Sign("was unable to find an engine to execute this computation", POSSIBLE),
        ],
    ),
    examine=_examine,
)

_STARTING = ("_lazy_init", "set_device", "mem_get_info", *_MOVING_WEIGHTS)
_UNAVAILABLE = Cause(
    id="memory.gpu-unavailable",
    summary="Too little GPU memory is free for PyTorch to start its work",
    explanation="CUDA, cuBLAS and cuDNN each take memory as they start, outside what PyTorch has reserved.",
    check="Run `nvidia-smi`, and see which processes hold the GPU's memory.",
    remedies=[common.CLOSE_OTHERS, "If this process is the one that fills the GPU, use a smaller batch."],
    is_narrow=True,
    signs=[
        Sign(
            _OUT_OF_MEMORY,
            PROOF,
            _says_taken,
            lambda match: usage_in(match.report).is_taken,
            advice=common.CLOSE_OTHERS,
        ),
        Sign(_OUT_OF_MEMORY, HUNCH),
        Sign("{CUDA|HIP} error: out of memory", STRONG, when=lambda match: _ran(match, _STARTING)),
        Sign("{CUDA error|HIP error|cuda runtime error (2)}: out of memory", LIKELY, gives_way=True),
        Sign(
            "CUDA ran out of memory outside PyTorch's allocator",
            STRONG,
            "PyTorch's cache leaves cuDNN too little of the GPU",
            advice=("Call `torch.cuda.set_per_process_memory_fraction(0.9)` first.", common.CLOSE_OTHERS),
        ),
        Sign("cudaGetDeviceCount()…Error 2: out of memory", STRONG),
        Sign(
            "CUBLAS_STATUS_{NOT_INITIALIZED|ALLOC_FAILED} when calling",
            PROOF,
            "cuBLAS cannot start, most often because too little GPU memory is free",
            advice=(
                "Use a smaller batch, and shut down other programs that use the GPU (`nvidia-smi` lists them).",
                "If memory is free, an earlier kernel has crashed on a bad index or label: restart, and run one step "
                "on the CPU.",
            ),
            gives_way=True,
        ),
        Sign("cuDNN error: CUDNN_STATUS_NOT_INITIALIZED", LIKELY, gives_way=True),
        Sign("CUSOLVER_STATUS_INTERNAL_ERROR, when calling cusolverDnCreate", LIKELY),
    ],
    examine=_examine_holders,
)

CAUSES = (_OOM, _UNAVAILABLE)
