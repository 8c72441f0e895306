"""Why one tensor is too large: a broadcast, a weight, a whole data set or a batch. The same on a GPU and in RAM."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from gpudoctor.causes.cause import Finding, Match
from gpudoctor.causes.memory.shared import fixes
from gpudoctor.causes.memory.shared.batch import Batch, SameWork, batches_in_use, find_batch
from gpudoctor.causes.memory.shared.estimate import Estimate, activations_in, estimate_of, owner_of, power_of_two_under
from gpudoctor.causes.memory.shared.lighter import SMALLER_MODEL, for_a_preset, what_would_fit
from gpudoctor.causes.memory.shared.picture import breakdown_of
from gpudoctor.causes.memory.shared.room import RELEASE, arrays_copied, limit_of
from gpudoctor.core.diagnosis import BATCH, Evidence, LayerStep
from gpudoctor.core.objects import attribute, is_a
from gpudoctor.core.wording import capitalised, size
from gpudoctor.probes.allocator import Allocation, failed_allocation
from gpudoctor.probes.data import columns
from gpudoctor.probes.holders import largest_holders, size_of
from gpudoctor.probes.layers import all_layers, children, kind_of, layer_at, name_of, output_shape, own_weights, strip
from gpudoctor.probes.shapes import rows_of, shape_of
from gpudoctor.repair.code import head_of

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

_DATA_SET_ROWS = 10_000  # nobody's batch is this large
_HUGE = 1 << 30  # a large share of any GPU, when the limit is unknown
_LARGE_WEIGHT = 256 << 20
_LARGE_WEIGHT_SHARE = 8  # training holds four copies of a weight, which then take half of the memory
_MOSTLY_ARGUMENTS = 10  # times the block
_SAME_FOR_ANY_BATCH = "No batch size will help: a weight takes the same room whatever the batch."
_FLATTENED_ROWS = 20_000
_POOL_FIRST = "Shrink the layer: use `GlobalAveragePooling2D` in place of `Flatten`, or a smaller vocabulary."
_LIGHTER_WEIGHTS = (
    "Weights in `bfloat16` take half of what they do in `float32`, and in int8 a quarter. Frozen layers and LoRA need "
    "no gradients or optimizer state, which are three quarters of the memory with `Adam`."
)
_SMALLER_INPUT = "Shrink the layer: pool before `Flatten`, use smaller inputs, or give it fewer units."
_FEWER_ROWS = "Give an embedding fewer rows or dimensions."
_FREE_OLD_MODELS = "If it fitted before, restart the kernel: an earlier model may still hold its memory."
_ESTIMATED = "This is an estimate from the layers' shapes; `%gpudoctor trial` measures the largest batch."


def says(match: Match, memory: str) -> str:
    """A headline from the text alone."""
    allocation = failed_allocation(match.report)
    if _is_mostly_arguments(allocation):
        taken = size(allocation.arguments or 0)
        return f"The weights and the optimizer's state take {taken}, and fill the {memory}: no batch size will help"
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
    if allocation.is_whole_step and _is_too_large_alone(allocation, allocation.limit and allocation.limit // 2):
        return f"XLA needs one block of {size(allocation.size)} for the whole step, and it does not fit in {memory}"
    if _is_too_large_alone(allocation, allocation.limit):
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
    if _is_square(allocation):
        return ["Give both operands the same shape: (n,) against (n, 1) broadcasts to (n, n)."]
    if _is_a_data_set(allocation):
        return ["Pass the data in batches, with `model.predict(x, batch_size=32)`. To build a model, use one sample."]
    return []


def examine(scene: Scene, memory: str, allocation: Allocation | None = None) -> Finding:
    """`allocation` is for an error whose words are not TensorFlow's or XLA's."""
    allocation = allocation or failed_allocation(scene.report)
    limit = limit_of(scene, allocation, memory)
    room = f"the {size(limit)} available" if limit else memory
    finding = (
        _broadcast(scene, allocation)
        or _diagonal(scene, allocation)
        or _whole_data(scene, allocation, limit, room)
        or _step(scene, allocation, limit, room)
        or Finding(remedies=for_a_preset(scene.report, limit), settles=False)
    )
    in_use = f"{size(allocation.in_use)} was already in use." if allocation.in_use else ""
    return replace(finding, evidence=[*finding.evidence, in_use], holders=largest_holders(scene.namespace))


def _step(scene: Scene, allocation: Allocation, limit: int | None, room: str) -> Finding | None:
    batch = None if allocation.makes_a_weight else _batch_at_fault(scene, allocation)
    rows = _rows_on_the_device(scene, allocation, batch) if batch else 1
    estimate = estimate_of(
        scene, allocation, limit, rows, scene.is_training and not (batch and batch.is_for_validation)
    )
    if allocation.makes_a_weight:  # no step has run
        estimate = replace(estimate, each=0)
    finding = _weights(scene, allocation, estimate, room) or _results(scene, estimate, room)
    if batch and not finding:
        finding = _batch(scene, allocation, estimate, batch, room)
    return replace(finding, breakdown=breakdown_of(scene, estimate)) if finding and scene.models else finding


def _batch_at_fault(scene: Scene, allocation: Allocation) -> Batch | None:
    """The one whose size is in the tensor's shape. XLA's block has none, so there it is the one that needs more."""
    batches, replicas = batches_in_use(scene), _replicas(scene)
    leading = () if owner_of(scene, allocation) else (allocation.shape or ())[:2]  # a recurrent layer puts time first
    if seen := next((batch for rows in leading for batch in batches if rows == batch.size // replicas), None):
        return seen
    validation = next((batch for batch in batches if batch.is_for_validation), None)
    if validation is None or validation is batches[0]:
        return find_batch(scene, leading[0] if leading else None)
    needs = {
        batch: batch.size * activations_in(scene, batch is not validation).total for batch in (batches[0], validation)
    }
    return max(needs, key=needs.__getitem__)


def _rows_on_the_device(scene: Scene, allocation: Allocation, batch: Batch) -> int:
    """The data may have fewer than a batch, and each replica gets a share."""
    rows = max(1, _filled(scene, batch).size // _replicas(scene))
    is_an_output = any(_gives(layer, allocation) for layer in all_layers(*scene.models))
    return min(rows, allocation.rows or rows) if is_an_output and not owner_of(scene, allocation) else rows


def _filled(scene: Scene, batch: Batch) -> Batch:
    arrays = columns(scene.call.x, "") if scene.call and not batch.is_for_validation else []
    return replace(batch, size=min(batch.size, (arrays and rows_of(arrays[0].value)) or batch.size))


def _replicas(scene: Scene) -> int:
    replicas = attribute(attribute(scene.model, "distribute_strategy"), "num_replicas_in_sync")
    return replicas if type(replicas) is int else 1


def _maker(scene: Scene, allocation: Allocation) -> Any:
    """The layer whose tensor it is. A node's name is ambiguous, and a gradient has the shape of the layer before."""
    layers = [layer for layer in all_layers(*scene.models) if not children(layer)]
    running = next(
        (layer for layer in scene.locals_named("self") if is_a(layer, "Layer") and not is_a(layer, "Model")), None
    )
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
    operands = [
        other_site for site in reversed(code.stack) for other_site in head_of(site, ast.Name) if other_site.is_loaded
    ]
    flat = [operand for operand in operands if shape_of(code.value(operand)) == (rows,)]
    column = [operand for operand in operands if shape_of(code.value(operand)) == (rows, 1)]
    if not (flat and column):
        return None
    is_array = is_a(code.value(column[0]), "ndarray")
    flattened = (
        f"{column[0].text}.ravel()" if is_array else f"{code.spell('tensorflow.reshape')}({column[0].text}, [-1])"
    )
    changes = [
        site.replace(flattened)
        for site in column
        if site.text == column[0].text and site.function == column[0].function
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


def _weights(scene: Scene, allocation: Allocation, estimate: Estimate, room: str) -> Finding | None:
    limit, memory = estimate.limit, estimate.weights
    is_large = (allocation.size or 0) > (limit / _LARGE_WEIGHT_SHARE if limit else _LARGE_WEIGHT)
    if allocation.makes_a_weight and is_large and not owner_of(scene, allocation):
        return _new_weight(scene, allocation, limit, room)
    is_large_and_own = is_large and owner_of(scene, allocation) and (allocation.makes_a_weight or not limit)
    if not (estimate.blames_the_weights or is_large_and_own):
        return None
    owned = ((layer, weight) for layer in all_layers(*scene.models) for weight in own_weights(layer))
    layer, weight = max(owned, key=lambda pair: size_of(pair[1]), default=(None, None))
    ways = what_would_fit(memory, limit and limit - estimate.held)
    ways += [RELEASE] * (estimate.held > memory.total / 4)
    if 2 * size_of(weight) < memory.weights or layer is None:
        return Finding(
            f"{capitalised(_weights_in_use(estimate))}, about {size(memory.total)}, fill {room}",
            [
                _SAME_FOR_ANY_BATCH,
                f"The model has {memory.parameters:,} parameters, which take {size(memory.weights)}.",
            ],
            remedies=ways,
            probed=True,
        )
    copies = "with its gradient and the optimizer's copies " if memory.total > 2 * memory.weights else ""
    return Finding(
        f'{kind_of(layer)} "{name_of(layer)}" has a weight of {shape_of(weight)}, {size(size_of(weight))}, '
        f"and {copies}it fills {room}",
        [_SAME_FOR_ANY_BATCH],
        [fixes.pooling_for_flatten(scene) if _follows_flatten(scene, layer) else None],
        layers=_strip(scene, layer, lambda sized: size(sum(map(size_of, own_weights(sized))))),
        remedies=[_FEWER_ROWS if is_a(layer, "Embedding") else _SMALLER_INPUT, *ways],
        probed=True,
    )


def _results(scene: Scene, estimate: Estimate, room: str) -> Finding | None:
    """They are there twice while Keras joins them."""
    limit = estimate.limit
    if not (scene.call and limit and 4 * estimate.results > limit and estimate.fixed + estimate.results > limit):
        return None
    return Finding(
        f"`predict` gathers the results for all of `{scene.call.text_of('x')}`, {size(estimate.results)}, "
        f"and joining them overfills {room}",
        ["No batch size will help: the results take the same room whatever the batch."],
        remedies=["Call `predict` on one slice of the data at a time, and reduce or save each result before the next."],
        probed=True,
    )


def _new_weight(scene: Scene, allocation: Allocation, limit: int | None, room: str) -> Finding:
    """One that could not even be made, so that no layer has it."""
    layer = _maker(scene, allocation)
    whose = f'{kind_of(layer)} "{name_of(layer)}" has a weight' if layer else "The model has a weight"
    beside = "" if _is_too_large_alone(allocation, limit) else "beside what is there already "
    shape = f"{allocation.shape}, " if allocation.shape else ""
    is_dense = len(allocation.shape or "io") == 2 and (layer is None or is_a(layer, "Dense"))
    return Finding(
        f"{whose} of {shape}{size(allocation.size or 0)}, and {beside}it does not fit in {room}",
        [_SAME_FOR_ANY_BATCH],
        [fixes.pooling_for_flatten(scene) if is_dense else None],
        remedies=for_a_preset(scene.report, limit) or [_SMALLER_INPUT, _FEWER_ROWS],
    )


def _follows_flatten(scene: Scene, dense: Any) -> bool:
    """With no other layer between the two that has a kernel."""
    layers = [layer for layer in all_layers(*scene.models) if is_a(layer, "Flatten", "Dense")]
    position = next((index for index, layer in enumerate(layers) if layer is dense), 0)
    return position > 0 and is_a(layers[position - 1], "Flatten")


def _whole_data(scene: Scene, allocation: Allocation, limit: int | None, room: str) -> Finding | None:
    code = scene.code
    for call in code.running_calls:
        data = call.argument("inputs", 0)
        is_model = is_a(code.value(call.func), "Model")
        rows = rows_of(code.value(data))
        is_its_tensor = allocation.shape is None or rows in allocation.shape[:2]
        if data and is_model and rows and is_its_tensor and not _is_a_batch(scene, rows):
            estimate = estimate_of(scene, allocation, limit, rows, scene.is_training)
            if estimate.blames_the_weights or allocation.makes_a_weight:
                return None
            fitting = power_of_two_under(_in_predict(scene, estimate).most_rows) if estimate.has_room_for_one else None
            return Finding(
                f"`{call.text}` runs all {rows} examples of `{data.text}` at once, and their outputs overfill {room}",
                [f"There is no room for {_describe(allocation)}."],
                fixes=[fixes.predict_in_batches(scene, call, fitting) if fitting else None],
                breakdown=breakdown_of(scene, estimate),
                remedies=["Use `model.predict`, or loop over `tf.data.Dataset.from_tensor_slices(x).batch(n)`."],
                probed=True,
            )
    return None


def _in_predict(scene: Scene, eager: Estimate) -> Estimate:
    """A graph lets go of each output as soon as it can."""
    is_explained = eager.activations.total == eager.each
    return replace(eager, each=activations_in(scene, trains=False).total) if is_explained else eager


def _is_a_batch(scene: Scene, rows: int) -> bool:
    """A smaller batch size upstream is that of something else, such as the model's training."""
    batch = find_batch(scene, rows)
    return batch is not None and (batch.size >= rows or scene.is_training)


def _batch(scene: Scene, allocation: Allocation, estimate: Estimate, batch: Batch, room: str) -> Finding | None:
    if not scene.models:
        return None
    layer = _maker(scene, allocation)
    maker = f'"{name_of(layer)}" needs' if layer else "the model needs"
    needs = f"{maker} {_describe(allocation)}" if allocation.size else f"{maker} more memory"
    evidence = []
    if allocation.is_whole_step and 2 * (allocation.size or 0) > estimate.rows * estimate.each + estimate.held:
        fault = f"XLA needs one block of {size(allocation.size or 0)} for the step, which overfills {room}"
    elif _is_too_large_alone(allocation, estimate.limit):
        fault = f"{needs}, which does not fit in {room}"
    else:
        fault = _filler(scene, estimate, room)
        evidence.append(f"There is no room left when {needs}.")
    release = [RELEASE] if _is_crowded_out(scene, estimate) else []
    shapes = _strip(scene, layer or _largest_layer(estimate), None)
    if not estimate.has_room_for_one:
        smaller = "Use smaller inputs, fewer filters, or a stride in the first layers."
        return Finding(
            capitalised(fault) if release else f"Even one example is too large: {fault}",
            evidence,
            [fixes.mixed_precision(scene)],
            layers=shapes,
            remedies=release or [smaller],
            probed=True,
        )
    filled = _filled(scene, batch)
    fitting = SameWork(scene, filled).size_under(estimate.most_rows * _replicas(scene))
    smaller_batch = fixes.smaller_batch(scene, filled, fitting, estimate.limit)
    each = f"One example takes about {size(estimate.each)}, so {fitting} should fit. {_ESTIMATED}"
    return Finding(
        f"With `{batch.name}` at {batch.size}, {fault}",
        [*evidence, Evidence(each, BATCH) if estimate.limit and estimate.each else ""],
        [smaller_batch, fixes.accumulated_batch(scene, filled, fitting), fixes.mixed_precision(scene)],
        set_in=batch.site.location,
        layers=shapes,
        remedies=[*release, *([] if smaller_batch else [f"Set `{batch.name}` to {fitting}."])],
        probed=True,
    )


def _filler(scene: Scene, estimate: Estimate, room: str) -> str:
    """What takes the memory, when the tensor that failed is only the last straw."""
    in_step = estimate.rows * estimate.each
    if _is_crowded_out(scene, estimate):
        return f"the step finds no room: about {size(estimate.held)} of tensors from outside it fill {room}"
    if estimate.weights.total > in_step:
        weights = f"{_weights_in_use(estimate)}, about {size(estimate.weights.total)}"
        return f"{weights}, and {size(in_step)} of activations fill {room}"
    if not estimate.activations.total:
        return f"the step's tensors fill {room}"
    largest = _largest_layer(estimate)
    above_all = f', above all that of "{name_of(largest)}",' if largest else ""
    return f"the layers' outputs{above_all} take about {size(in_step)} and fill {room}"


def _largest_layer(estimate: Estimate) -> Any:
    return next((layer for layer, _ in estimate.activations.by_layer if is_a(layer, "Layer")), None)


def _is_crowded_out(scene: Scene, estimate: Estimate) -> bool:
    outside = estimate.held - arrays_copied(scene)
    return outside > max(estimate.rows * estimate.each, estimate.weights.total, (estimate.limit or 0) / 2)


def _weights_in_use(estimate: Estimate) -> str:
    if estimate.weights.gradients * 10 < estimate.weights.weights:
        return "the weights"
    return "the weights with their gradients" + " and the optimizer's copies" * bool(estimate.weights.optimizer)


def _is_mostly_arguments(allocation: Allocation) -> bool:
    """Then the block, which is all that a smaller batch would shrink, hardly matters."""
    arguments = allocation.arguments or 0
    if allocation.limit and arguments > allocation.limit:
        return True
    return arguments > max(_HUGE, _MOSTLY_ARGUMENTS * (allocation.size or arguments))


def _is_too_large_alone(allocation: Allocation, limit: int | None) -> bool:
    return (allocation.size or 0) > (limit or _HUGE)


def _is_a_data_set(allocation: Allocation) -> bool:
    return (allocation.rows or 0) >= _DATA_SET_ROWS and len(allocation.shape or ()) > 2


def _strip(scene: Scene, layer: Any, detail: Callable[[Any], str] | None) -> list[LayerStep]:
    return strip(scene.model, layer, detail) if scene.models and layer else []


def _describe(allocation: Allocation) -> str:
    if allocation.shape is None:
        return f"a block of {size(allocation.size or 0)}"
    return f"a tensor of shape {allocation.shape} ({size(allocation.size or 0)})"


def _is_square(allocation: Allocation) -> bool:
    shape = allocation.shape or ()
    return len(shape) == 2 and shape[0] == shape[1] and (shape[0] or 0) > 1000 and not allocation.makes_a_weight
