"""Why one tensor is too large: a broadcast, a weight, a whole data set or a batch. The same on a GPU and in RAM."""

from __future__ import annotations

import ast
import os
from collections import Counter
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from gpudoctor.causes.cause import Finding, Match
from gpudoctor.causes.memory.shared import fixes
from gpudoctor.causes.memory.shared.batch import (
    Batch,
    bytes_per_example,
    find_batch,
    fixed_bytes,
    output_bytes,
    size_that_fits,
)
from gpudoctor.core.diagnosis import LayerStep
from gpudoctor.core.objects import is_a
from gpudoctor.core.wording import capitalised, size
from gpudoctor.probes.allocator import Allocation, failed_allocation
from gpudoctor.probes.holders import largest_holders, size_of
from gpudoctor.probes.layers import all_layers, children, kind_of, layer_at, name_of, output_shape, strip, weights_of
from gpudoctor.probes.shapes import rows_of, shape_of
from gpudoctor.repair.code import head_of

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

_DATA_SET_ROWS = 10_000  # nobody's batch is this large
_HUGE = 1 << 30  # a large share of any GPU, when the limit is unknown
_LARGE_WEIGHT = 256 << 20
_LARGE_WEIGHT_SHARE = 8  # training holds four copies of a weight, which then take half of the memory
_COPIES_OF_AN_OUTPUT = 3  # before and after its activation, and its gradient
_SAME_FOR_ANY_BATCH = "No batch size will help: a weight takes the same room whatever the batch."
_FLATTENED_ROWS = 20_000
_POOL_FIRST = "Shrink the layer: use `GlobalAveragePooling2D` in place of `Flatten`, or a smaller vocabulary."
_RELEASE = "Delete the models and tensors that you no longer need, then run `%gpudoctor free`."
_FREE_OLD_MODELS = "If it fitted before, restart the kernel: an earlier model may still hold its memory."
_SMALLER_MODEL = "Use a smaller model or preset, or a machine with more memory: the weights themselves do not fit."


def says(match: Match, memory: str) -> str:
    """A headline from the text alone."""
    allocation = failed_allocation(match.report)
    if allocation.size is None:
        return f"TensorFlow ran out of {memory}"
    what = _describe(allocation)
    if allocation.makes_a_weight:
        return f"The model's weights fill the {memory}, with no room for {what}: no batch size will help"
    too_large = f"{capitalised(what)} does not fit in {memory}"
    if _is_square(allocation):
        return f"{too_large}: it pairs each of {allocation.rows} rows with every other"
    if _is_a_data_set(allocation):
        return f"{too_large}: {allocation.rows} rows look like a whole data set at once"
    if _is_too_large_alone(allocation, allocation.limit):
        return too_large
    in_use = f"{size(allocation.in_use)} of " if allocation.in_use else "the "
    return f"Other tensors fill {in_use}{memory}, and leave no room for {what}"


def advice(match: Match) -> list[str]:
    """From the text alone. Empty unless the tensor is of a kind that a smaller batch does not cure."""
    allocation = failed_allocation(match.report)
    if allocation.makes_a_weight or match.report.ran_through("from_preset", "from_pretrained", "load_model"):
        is_lopsided = len(allocation.shape or ()) == 2 and (allocation.rows or 0) > _FLATTENED_ROWS
        return [_POOL_FIRST, _SMALLER_MODEL] if is_lopsided else [_SMALLER_MODEL, _FREE_OLD_MODELS]
    if _is_square(allocation):
        return ["Give both operands the same shape: (n,) against (n, 1) broadcasts to (n, n)."]
    if _is_a_data_set(allocation):
        return ["Pass the data in batches, with `model.predict(x, batch_size=32)`. To build a model, use one sample."]
    return []


def examine(scene: Scene, memory: str) -> Finding:
    allocation = failed_allocation(scene.report)
    limit = allocation.limit or _limit(scene, memory)
    room = f"the {size(limit)} that TensorFlow can use" if limit else memory
    layer = _maker(scene, allocation)
    finding = (
        _broadcast(scene, allocation)
        or _diagonal(scene, allocation)
        or _weight(scene, allocation, layer, limit, room)
        or _all_weights(scene, allocation, limit, room)
        or _whole_data(scene, allocation, limit, room)
        or _batch(scene, allocation, layer, limit, room)
        or Finding(settles=False)
    )
    in_use = f"{size(allocation.in_use)} was already in use." if allocation.in_use else ""
    return replace(finding, evidence=[*finding.evidence, in_use], holders=largest_holders(scene.namespace))


def _maker(scene: Scene, allocation: Allocation) -> Any:
    """The layer whose tensor it is. A node's name is ambiguous, and a gradient has the shape of the layer before."""
    layers = [layer for layer in all_layers(*scene.models) if not children(layer)]
    running = next((it for it in scene.locals_named("self") if is_a(it, "Layer") and not is_a(it, "Model")), None)
    named = running or layer_at(scene.report.node, all_layers(*scene.models))
    position = next((index for index, layer in enumerate(layers) if layer is named), None)
    fitting = [index for index, layer in enumerate(layers) if _gives(layer, allocation)]
    if position is None:
        return named or (layers[fitting[0]] if len(fitting) == 1 else None)
    return layers[min(fitting, key=lambda index: abs(index - position), default=position)]


def _gives(layer: Any, allocation: Allocation) -> bool:
    """In any order of axes, since a GPU puts the channels first."""
    own, failed = output_shape(layer), allocation.shape
    return bool(own and failed and Counter(own[1:]) == Counter(failed[1:]))


def _broadcast(scene: Scene, allocation: Allocation) -> Finding | None:
    if not _is_square(allocation):
        return None
    code, rows = scene.code, allocation.rows
    operands = [it for site in reversed(code.stack) for it in head_of(site, ast.Name) if it.is_loaded]
    flat = [it for it in operands if shape_of(code.value(it)) == (rows,)]
    column = [it for it in operands if shape_of(code.value(it)) == (rows, 1)]
    if not (flat and column):
        return None
    is_array = is_a(code.value(column[0]), "ndarray")
    flattened = (
        f"{column[0].text}.ravel()" if is_array else f"{code.spell('tensorflow.reshape')}({column[0].text}, [-1])"
    )
    changes = [
        it.replace(flattened) for it in column if it.text == column[0].text and it.function == column[0].function
    ]
    return Finding(
        f"`{flat[0].text}` is ({rows},) and `{column[0].text}` is ({rows}, 1), so together they broadcast to "
        f"{_describe(allocation)}",
        ["Each value is paired with every other, not with its own counterpart. More memory would give a wrong result."],
        [fixes.memory_fix(scene, f"Flatten `{column[0].text}`, so that the values pair up", changes)],
        remedies=["Give both operands the same shape."],
        probed=True,
    )


def _diagonal(scene: Scene, allocation: Allocation) -> Finding | None:
    """`diag_part(a @ transpose(b))` keeps only the product of each row with its counterpart."""
    code = scene.code
    for call in code.running_calls if _is_square(allocation) else ():
        made = call.argument("input", 0)
        if not call.callee.endswith("diag_part") or not made or made.callee != "matmul" or len(made.positional) != 2:
            continue
        left, right = made.positional
        if right.callee == "transpose" and len(right.arguments) == 1 and not made.keywords:
            right = right.arguments[0]
        elif list(made.keywords) != ["transpose_b"] or code.value(made.keywords["transpose_b"]) is not True:
            continue
        paired = f"{code.spell('tensorflow.reduce_sum')}({left.operand} * {right.operand}, axis=-1)"
        return Finding(
            f"`matmul` makes {_describe(allocation)}, of which `{call.callee}` keeps only the diagonal",
            fixes=[fixes.memory_fix(scene, "Multiply each row with its counterpart only", [call.replace(paired)])],
            set_in=made.location,
        )
    return None


def _owner(scene: Scene, allocation: Allocation) -> Any:
    """The layer that has a weight of the tensor's shape."""
    layers = reversed(all_layers(*scene.models)) if allocation.shape else ()
    return next((layer for layer in layers if allocation.shape in map(shape_of, weights_of(layer))), None)


def _all_weights(scene: Scene, allocation: Allocation, limit: int | None, room: str) -> Finding | None:
    weights = fixed_bytes(scene)
    # The estimate assumes Adam, so it alone does not show that a smaller batch would fail.
    if not limit or weights <= limit or not (_owner(scene, allocation) or allocation.makes_a_weight):
        return None
    return Finding(
        f"{capitalised(_weights_in_use(scene))}, about {size(weights)}, fill {room}",
        [_SAME_FOR_ANY_BATCH, f"There is no room left for {_describe(allocation)}."],
        remedies=[_SMALLER_MODEL],
        probed=True,
    )


def _weight(scene: Scene, allocation: Allocation, layer: Any, limit: int | None, room: str) -> Finding | None:
    shape, owner = allocation.shape, _owner(scene, allocation)
    is_large = (allocation.size or 0) > (limit / _LARGE_WEIGHT_SHARE if limit else _LARGE_WEIGHT)
    if not is_large or (owner is None and not allocation.makes_a_weight):
        return None
    layer = owner or layer
    whose = f'{kind_of(layer)} "{name_of(layer)}" has a weight' if layer else "The model has a weight"
    needs = "with its gradient and the optimizer's copies it does not" if owner else "it does not"
    if owner is None and not _is_too_large_alone(allocation, limit):
        needs = "beside what is there already it does not"
    after_flatten = shape and len(shape) == 2 and (layer is None or is_a(layer, "Dense"))
    return Finding(
        f"{whose} of {allocation.shape}, {size(allocation.size or 0)}, and {needs} fit in {room}",
        [_SAME_FOR_ANY_BATCH],
        [fixes.pooling_for_flatten(scene) if after_flatten else None],
        layers=_strip(scene, owner, lambda it: size(size_of(it))),
        remedies=[
            "Shrink what feeds the layer: pool before `Flatten`, or use smaller inputs.",
            "Give the layer fewer units, or an embedding fewer rows or dimensions.",
        ],
        probed=owner is not None,
    )


def _whole_data(scene: Scene, allocation: Allocation, limit: int | None, room: str) -> Finding | None:
    code = scene.code
    for call in code.running_calls:
        data = call.argument("inputs", 0)
        is_model = is_a(code.value(call.func), "Model")
        rows = rows_of(code.value(data))
        if data and is_model and rows and rows == allocation.rows and not _is_a_batch(scene, rows):
            fitting = size_that_fits(scene, allocation, limit, rows)
            return Finding(
                f"`{call.text}` runs all {rows} examples of `{data.text}` at once, and their outputs overfill {room}",
                [f"There is no room for {_describe(allocation)}."],
                fixes=[fixes.predict_in_batches(scene, call, fitting) if fitting else None],
                remedies=["Use `model.predict`, or loop over `tf.data.Dataset.from_tensor_slices(x).batch(n)`."],
                probed=True,
            )
    return None


def _is_a_batch(scene: Scene, rows: int) -> bool:
    """A smaller batch size upstream is that of something else, such as the model's training."""
    batch = find_batch(scene, rows)
    return batch is not None and (batch.size >= rows or scene.is_training)


def _batch(scene: Scene, allocation: Allocation, layer: Any, limit: int | None, room: str) -> Finding | None:
    tensor_rows = None if _owner(scene, allocation) else allocation.rows
    batch = find_batch(scene, tensor_rows)
    if batch is None or allocation.makes_a_weight or not scene.models:
        return None
    rows = tensor_rows if tensor_rows and tensor_rows < batch.size else batch.size
    fitting = size_that_fits(scene, allocation, limit, rows)
    maker = f'"{name_of(layer)}" needs' if layer else "the model needs"
    needs = f"{maker} {_describe(allocation)}" if allocation.size else f"{maker} more memory"
    if _is_too_large_alone(allocation, limit):
        fault, evidence = f"{needs}, which does not fit in {room}", []
    else:
        fault, evidence = _filler(scene, allocation, rows, room), [f"There is no room left when {needs}."]
    release = [_RELEASE] if _held_elsewhere(scene, allocation, rows) else []
    strip_of_sizes = _strip(scene, layer, lambda it: size(output_bytes(it) * rows))
    if fitting is None:
        return Finding(
            f"Even one example is too large: {fault}",
            evidence,
            [fixes.mixed_precision(scene)],
            layers=strip_of_sizes,
            remedies=[*release, "Use smaller inputs, fewer filters, or a stride in the first layers."],
            probed=True,
        )
    each = bytes_per_example(scene, allocation, rows)
    sized = Batch(rows, batch.site, batch.is_default, batch.name)
    return Finding(
        f"With `{batch.name}` at {batch.size}, {fault}",
        [*evidence, f"One example takes about {size(each)} in all, so {fitting} should fit." if limit and each else ""],
        [
            fixes.smaller_batch(scene, sized, fitting),
            fixes.accumulated_batch(scene, sized, fitting),
            fixes.mixed_precision(scene),
        ],
        set_in=batch.site.location,
        layers=strip_of_sizes,
        remedies=[*release, f"Set `{batch.name}` to {fitting}."],
        probed=True,
    )


def _filler(scene: Scene, allocation: Allocation, rows: int, room: str) -> str:
    """What takes the memory, when the tensor that failed is only the last straw."""
    layers = [layer for layer in all_layers(scene.models[0]) if not children(layer)]
    outputs, weights = rows * sum(map(output_bytes, layers)), fixed_bytes(scene)
    if not outputs:
        return f"the step's tensors fill {room}"
    if elsewhere := _held_elsewhere(scene, allocation, rows):
        return f"the step finds no room: about {size(elsewhere)} of tensors from outside it fill {room}"
    if weights > _COPIES_OF_AN_OUTPUT * outputs:
        return f"{_weights_in_use(scene)}, about {size(weights)}, and {size(outputs)} of outputs fill {room}"
    largest = max(layers, key=output_bytes)
    copies = ", with their gradients," if scene.is_training else ""
    return (
        f"the layers' outputs{copies} fill {room}: they take {size(outputs)}, "
        f'and the largest is the {size(rows * output_bytes(largest))} of "{name_of(largest)}"'
    )


def _held_elsewhere(scene: Scene, allocation: Allocation, rows: int) -> int:
    """The memory that this step cannot account for, if that is most of it."""
    outputs = rows * sum(output_bytes(layer) for layer in all_layers(scene.models[0]) if not children(layer))
    in_use = allocation.in_use or 0
    elsewhere = in_use - _COPIES_OF_AN_OUTPUT * outputs - fixed_bytes(scene)
    return elsewhere if outputs and elsewhere > in_use / 2 else 0


def _weights_in_use(scene: Scene) -> str:
    return "the weights with their gradients and the optimizer's copies" if scene.is_training else "the weights"


def _is_too_large_alone(allocation: Allocation, limit: int | None) -> bool:
    return (allocation.size or 0) > (limit or _HUGE)


def _is_a_data_set(allocation: Allocation) -> bool:
    return (allocation.rows or 0) >= _DATA_SET_ROWS and len(allocation.shape or ()) > 2


def _limit(scene: Scene, memory: str) -> int | None:
    """What the allocator may use, when its log does not say."""
    if scene.report.has("by allocator bfc_cpu_allocator"):
        megabytes = os.environ.get("TF_CPU_BFC_MEM_LIMIT_IN_MB", "")
        return int(megabytes) << 20 if megabytes.isdigit() else None
    machine = scene.machine
    if memory == "RAM":
        return machine.ram.total - machine.ram.used if machine.ram else None
    number = (scene.report.device or "GPU:0").rpartition(":")[2]
    gpu = next((it for it in machine.gpus if str(it.tensorflow_index) == number), None)
    return None if gpu is None else gpu.reserved_by_this_kernel or gpu.memory_total


def _strip(scene: Scene, layer: Any, detail: Any) -> list[LayerStep]:
    return strip(scene.model, layer, detail) if scene.models and layer else []


def _describe(allocation: Allocation) -> str:
    if allocation.shape is None:
        return f"a block of {size(allocation.size or 0)}"
    return f"a tensor of shape {allocation.shape} ({size(allocation.size or 0)})"


def _is_square(allocation: Allocation) -> bool:
    shape = allocation.shape or ()
    return len(shape) == 2 and shape[0] == shape[1] and (shape[0] or 0) > 1000 and not allocation.makes_a_weight
