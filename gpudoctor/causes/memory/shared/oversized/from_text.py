"""What the error's text alone shows of the tensor that failed."""

from __future__ import annotations

from gpudoctor.causes.cause import Match
from gpudoctor.causes.memory.shared.lighter import SMALLER_MODEL, for_a_preset
from gpudoctor.causes.memory.shared.oversized.tensor import HUGE, describe, is_square, is_too_large_alone
from gpudoctor.core.wording import capitalised, size
from gpudoctor.probes.allocator import Allocation, failed_allocation

_DATA_SET_ROWS = 10_000  # nobody's batch is this large
_MOSTLY_ARGUMENTS = 10  # times the block
_FLATTENED_ROWS = 20_000
_POOL_FIRST = "Shrink the layer: use `GlobalAveragePooling2D` in place of `Flatten`, or a smaller vocabulary."
_LIGHTER_WEIGHTS = (
    "Weights in `bfloat16` take half of what they do in `float32`, and in int8 a quarter. Frozen layers and LoRA need "
    "no gradients or optimizer state, which are three quarters of the memory with `Adam`."
)
_FREE_OLD_MODELS = "If it fitted before, restart the kernel: an earlier model may still hold its memory."


def says(match: Match, memory: str) -> str:
    """A headline from the text alone."""
    allocation = failed_allocation(match.report)
    if _is_mostly_arguments(allocation):
        taken = size(allocation.arguments or 0)
        return f"The weights and the optimizer's state take {taken}, and fill the {memory}: no batch size will help"
    if allocation.size is None:
        return f"TensorFlow ran out of {memory}"
    what = describe(allocation)
    if allocation.makes_a_weight:
        return f"The model's weights fill the {memory}, with no room for {what}: no batch size will help"
    too_large = f"{capitalised(what)} does not fit in {memory}"
    if is_square(allocation):
        return f"{too_large}: it pairs each of {allocation.rows} rows with every other"
    if _is_a_data_set(allocation):
        return f"{too_large}: {allocation.rows} rows look like a whole data set at once"
    if allocation.is_whole_step and is_too_large_alone(allocation, allocation.limit and allocation.limit // 2):
        return f"XLA needs one block of {size(allocation.size)} for the whole step, and it does not fit in {memory}"
    if is_too_large_alone(allocation, allocation.limit):
        return too_large
    in_use = f"{size(allocation.in_use)} of " if allocation.in_use else "the "
    return f"Other tensors fill {in_use}{memory}, and leave no room for {what}"


def advice(match: Match) -> list[str]:
    """From the text alone. Empty unless the tensor is of a kind that a smaller batch does not cure."""
    allocation = failed_allocation(match.report)
    if _is_mostly_arguments(allocation):
        return [_LIGHTER_WEIGHTS, SMALLER_MODEL]
    if allocation.makes_a_weight or match.report.ran_through("from_preset", "from_pretrained", "load_model"):
        if ways := for_a_preset(match.report, allocation.limit):
            return ways
        is_lopsided = len(allocation.shape or ()) == 2 and (allocation.rows or 0) > _FLATTENED_ROWS
        return [_POOL_FIRST, SMALLER_MODEL] if is_lopsided else [SMALLER_MODEL, _LIGHTER_WEIGHTS, _FREE_OLD_MODELS]
    if is_square(allocation):
        return ["Give both operands the same shape: (n,) against (n, 1) broadcasts to (n, n)."]
    if _is_a_data_set(allocation):
        return ["Pass the data in batches, with `model.predict(x, batch_size=32)`. To build a model, use one sample."]
    return []


def _is_mostly_arguments(allocation: Allocation) -> bool:
    """Whether the weights dwarf XLA's block, which is all that a smaller batch would shrink."""
    arguments = allocation.arguments or 0
    if allocation.limit and arguments > allocation.limit:
        return True
    return arguments > max(HUGE, _MOSTLY_ARGUMENTS * (allocation.size or arguments))


def _is_a_data_set(allocation: Allocation) -> bool:
    return (allocation.rows or 0) >= _DATA_SET_ROWS and len(allocation.shape or ()) > 2
