"""Why one tensor is too large: a broadcast, a weight, a whole data set or a batch. The same on a GPU and in RAM."""

from __future__ import annotations

import ast
import os
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from gpudoctor.causes.cause import Finding, Match
from gpudoctor.causes.memory.shared import fixes
from gpudoctor.causes.memory.shared.batch import Batch, bytes_per_example, find_batch, output_bytes, size_that_fits
from gpudoctor.core.diagnosis import LayerStep
from gpudoctor.core.objects import is_a
from gpudoctor.core.wording import capitalised, size
from gpudoctor.probes.allocator import Allocation, failed_allocation
from gpudoctor.probes.holders import largest_holders, size_of
from gpudoctor.probes.layers import all_layers, kind_of, layer_at, name_of, strip, weights_of
from gpudoctor.probes.shapes import rows_of, shape_of
from gpudoctor.repair.code import head_of

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

_DATA_SET_ROWS = 10_000  # nobody's batch is this large


def says(match: Match, memory: str) -> str:
    """A headline from the text alone."""
    allocation = failed_allocation(match.report)
    if allocation.size is None:
        return f"TensorFlow ran out of {memory}"
    what = _describe(allocation)
    if allocation.makes_a_weight:
        return f"A weight, {what}, does not fit in {memory}: no batch size will help"
    if _is_square(allocation):
        return f"{capitalised(what)} does not fit in {memory}: it pairs each of {allocation.rows} rows with every other"
    if (allocation.rows or 0) >= _DATA_SET_ROWS and len(allocation.shape or ()) > 2:
        return (
            f"{capitalised(what)} does not fit in {memory}: {allocation.rows} rows look like a whole data set at once"
        )
    return f"{capitalised(what)} does not fit in {memory}"


def examine(scene: Scene, memory: str) -> Finding:
    allocation = failed_allocation(scene.report)
    limit = allocation.limit or _limit(scene, memory)
    room = f"the {size(limit)} that TensorFlow can use" if limit else memory
    layers = all_layers(*scene.models)
    running = next((it for it in scene.locals_named("self") if is_a(it, "Layer") and not is_a(it, "Model")), None)
    layer = running or layer_at(scene.report.node, layers)
    finding = (
        _broadcast(scene, allocation)
        or _diagonal(scene, allocation)
        or _weight(scene, allocation, layer, room)
        or _whole_data(scene, allocation, limit, room)
        or _batch(scene, allocation, layer, limit, room)
        or Finding(confirmed=False)
    )
    in_use = f"{size(allocation.in_use)} was already in use." if allocation.in_use else ""
    return replace(finding, evidence=[*finding.evidence, in_use], holders=largest_holders(scene.namespace))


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


def _weight(scene: Scene, allocation: Allocation, layer: Any, room: str) -> Finding | None:
    shape = allocation.shape
    owners = (it for it in reversed(all_layers(*scene.models)) if any(shape_of(w) == shape for w in weights_of(it)))
    owner = next(owners, None) if shape else None
    if owner is None and not allocation.makes_a_weight:
        return None
    layer = owner or layer
    whose = f'{kind_of(layer)} "{name_of(layer)}" has a weight' if layer else "The model has a weight"
    needs = "with its gradient and the optimizer's copies it does not" if owner else "it does not"
    after_flatten = shape and len(shape) == 2 and (layer is None or is_a(layer, "Dense"))
    return Finding(
        f"{whose} of {allocation.shape}, {size(allocation.size or 0)}, and {needs} fit in {room}",
        ["No batch size will help: a weight takes the same room whatever the batch."],
        [fixes.pooling_for_flatten(scene) if after_flatten else None],
        layers=_strip(scene, owner, lambda it: size(size_of(it))),
        remedies=[
            "Shrink what feeds the layer: pool before `Flatten`, or use smaller inputs.",
            "Give the layer fewer units, or an embedding fewer rows or dimensions.",
        ],
    )


def _whole_data(scene: Scene, allocation: Allocation, limit: int | None, room: str) -> Finding | None:
    code = scene.code
    for call in code.running_calls:
        data = call.argument("inputs", 0)
        is_model = is_a(code.value(call.func), "Model")
        rows = rows_of(code.value(data))
        if data and is_model and rows and rows == allocation.rows and not find_batch(scene, rows):
            fitting = size_that_fits(scene, allocation, limit, rows)
            return Finding(
                f"`{call.text}` runs all {rows} examples of `{data.text}` at once, and {_describe(allocation)} "
                f"does not fit in {room}",
                fixes=[fixes.predict_in_batches(scene, call, fitting) if fitting else None],
                remedies=["Use `model.predict`, or loop over `tf.data.Dataset.from_tensor_slices(x).batch(n)`."],
            )
    return None


def _batch(scene: Scene, allocation: Allocation, layer: Any, limit: int | None, room: str) -> Finding | None:
    batch = find_batch(scene, allocation.rows)
    if batch is None or not scene.models:
        return None
    rows = allocation.rows if allocation.rows and allocation.rows < batch.size else batch.size
    fitting = size_that_fits(scene, allocation, limit, rows)
    maker = f'"{name_of(layer)}" needs' if layer else "the model needs"
    needs = f"{maker} {_describe(allocation)}" if allocation.size else f"{maker} more memory"
    strip_of_sizes = _strip(scene, layer, lambda it: size(output_bytes(it) * rows))
    if fitting is None:
        return Finding(
            f"Even one example is too large: {needs}, which does not fit in {room}",
            fixes=[fixes.mixed_precision(scene)],
            layers=strip_of_sizes,
            remedies=["Use smaller inputs, fewer filters, or a stride in the first layers."],
        )
    each = bytes_per_example(scene, allocation, rows)
    sized = Batch(rows, batch.site, batch.is_default, batch.name)
    return Finding(
        f"With `{batch.name}` at {batch.size}, {needs}, which does not fit in {room}",
        [f"One example takes about {size(each)} in all, so {fitting} should fit." if limit and each else ""],
        [
            fixes.smaller_batch(scene, sized, fitting),
            fixes.accumulated_batch(scene, sized, fitting),
            fixes.mixed_precision(scene),
        ],
        set_in=batch.site.location,
        layers=strip_of_sizes,
    )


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
