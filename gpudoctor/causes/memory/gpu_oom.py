"""The program's own tensors do not fit on the GPU."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from gpudoctor.causes.cause import HUNCH, LIKELY, POSSIBLE, PROOF, STRONG, Cause, Finding, Match, Sign, advising
from gpudoctor.causes.memory.shared import oversized
from gpudoctor.causes.memory.shared.gpu_holders import held_by_others
from gpudoctor.causes.memory.shared.room import GPU_MEMORY, failed_gpu
from gpudoctor.causes.shared.cuda import is_ours
from gpudoctor.probes.allocator import XLA_WORDINGS, failed_allocation

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

_SMALLER_BATCH = (
    "Halve `batch_size` until it fits. In Keras 3, `gradient_accumulation_steps` on the optimizer keeps the "
    "effective batch."
)
_HALF_PRECISION = 'On a GPU of compute capability 7.0 or more, set the policy `"mixed_float16"`.'
_FREE = "If it fitted before, run `%gpudoctor free`, delete old models, and call `keras.backend.clear_session()`."


def _says(match: Match) -> str:
    return oversized.says(match, GPU_MEMORY)


def _advises(match: Match) -> list[str]:
    if advice := oversized.advice(match):
        return advice
    if failed_allocation(match.report).rows == 1:
        return ["Use smaller inputs or a smaller model: the batch is already 1.", _HALF_PRECISION, _FREE]
    return [_SMALLER_BATCH, _HALF_PRECISION, _FREE]


def _not_in_ram(match: Match) -> bool:
    return match.report.device != "CPU:0" or match.report.has("by allocator bfc_cpu_allocator_for_gpu")


def _may_be_memory(match: Match) -> bool:
    """A full disk, too many open files and a quota all arrive as ResourceExhaustedError too."""
    writes = re.match(r"Save|MergeV2|Write|Flush|Cache", match.report.op or "")
    other = re.search(r"^\S*[/\\]|tempstate|open files|larger than max|quota|too large", match.passage.message, re.I)
    return _not_in_ram(match) and not writes and not other


def _examine(scene: Scene, match: Match) -> Finding | None:
    is_exhausted = scene.report.error_type == "ResourceExhaustedError" or scene.report.has(*XLA_WORDINGS)
    if not (scene.report.from_tensorflow and is_exhausted):
        return None
    if held_by_others(filter(None, [failed_gpu(scene)])):
        return None  # memory.gpu-unavailable looks next
    return oversized.examine(scene, GPU_MEMORY)


CAUSE = Cause(
    id="memory.gpu-oom",
    summary="The program's own tensors do not fit on the GPU",
    explanation=(
        "Training keeps every layer's output for the whole batch. The tensor that failed is only the last straw. "
        "TensorFlow reserves nearly all of the GPU when it starts, so a full bar in `nvidia-smi` is no leak."
    ),
    check="Read the tensor's first dimension: the batch size, a whole data set, or a weight's input size.",
    remedies=[
        _SMALLER_BATCH,
        "Feed a whole data set through `predict` or `tf.data`, not through `model(x)`.",
        _HALF_PRECISION,
        "If the tensor is a weight, pool before `Flatten`: no batch size will help.",
        _FREE,
    ],
    signs=advising(
        _advises,
        [
            Sign("OOM when allocating tensor", STRONG, _says, when=_not_in_ram),
            Sign("OOM when allocating … by allocator {GPU_|gpu_async}", STRONG, _says),
            Sign("Out of memory while trying to allocate", STRONG, _says, when=is_ours),
            # XLA's autotuner passes it on inside an error of its own.
            Sign(
                "RESOURCE_EXHAUSTED: Out of memory while trying to allocate", PROOF, _says, when=is_ours, gives_way=True
            ),
            Sign("The byte size of input/output arguments ({taken:int}) exceeds the base limit", LIKELY, _says),
            Sign(
                "Allocator ({GPU_|gpu_async|bfc_cpu}…) ran out of memory trying to allocate",
                STRONG,
                _says,
                when=lambda match: "not a failure" not in match.passage.text,
                gives_way=True,
            ),
            Sign(
                "{ResourceExhaustedError|RESOURCE_EXHAUSTED|Resource exhausted}…failed to allocate memory",
                STRONG,
                _says,
                when=_not_in_ram,
            ),
            Sign("failed to allocate memory", STRONG, _says, when=_not_in_ram, generic=True),
            Sign(
                "Failed to allocate request for {amount} (…) on device ordinal",
                STRONG,
                "XLA cannot get a block of {amount} on the GPU",
            ),
            Sign("unable to allocate output tensor", STRONG, generic=True),
            Sign(
                "Ran out of memory in memory space {hbm|vmem}",
                STRONG,
                "The compiled program does not fit in the accelerator's memory",
            ),
            Sign(
                "{Attempting|Error allocating device buffer: Attempting} to allocate … That was not possible",
                STRONG,
                _says,
            ),
            Sign("Failed to allocate scratch buffer for device", LIKELY),
            Sign("cuMemAllocAsync failed to allocate", STRONG),
            Sign("Can't reduce memory use below", POSSIBLE),
            Sign("Check failed: error == cudaSuccess (2 vs. 0) out of memory", PROOF, "Caffe ran out of GPU memory"),
            Sign("Dst tensor is not initialized", POSSIBLE, when=lambda match: not match.report.has("in order to run")),
            Sign("ResourceExhaustedError", POSSIBLE, generic=True, when=_may_be_memory, gives_way=True),
            Sign("No algorithm worked", HUNCH),
            Sign("EigenAllocator for GPU ran out of memory", STRONG),
            Sign("BufferAssignment OOM Debugging", LIKELY, when=_not_in_ram),
            Sign(
                "{Failed|Unable} to allocate {the |}{scratch|work area|requested memory size}", POSSIBLE, generic=True
            ),
            Sign("Exceeded hbm capacity", STRONG),
            Sign("ResourceExhaustedError…OOM", LIKELY, _says, when=_not_in_ram),
            Sign(
                "{Sum Total of in-use chunks|Chunks in use:|Chunk at 0|InUse at}",
                POSSIBLE,
                when=lambda match: match.passage.kind == "native" and _not_in_ram(match),
                gives_way=True,
            ),
            Sign(
                "Ran out of memory trying to allocate {amount}. See logs for memory state",
                LIKELY,
                "TensorFlow cannot get {amount} of GPU memory",
            ),
        ],
    ),
    examine=_examine,
)
