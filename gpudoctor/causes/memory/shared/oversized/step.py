"""A step of training or inference that does not fit: for its weights, its results or its batch."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from gpudoctor.causes.cause import Finding
from gpudoctor.causes.memory.shared import fixes
from gpudoctor.causes.memory.shared.batch import Batch, batches_in_use, find_batch
from gpudoctor.causes.memory.shared.estimate import Estimate, activations_in, estimate_of, owner_of
from gpudoctor.causes.memory.shared.oversized.tensor import (
    describe,
    gives_the_shape,
    is_too_large_alone,
    maker_of,
    strip_around,
)
from gpudoctor.causes.memory.shared.oversized.weights import examine_weights, weights_in_use
from gpudoctor.causes.memory.shared.picture import breakdown_of
from gpudoctor.causes.memory.shared.room import RELEASE, arrays_copied
from gpudoctor.causes.memory.shared.same_work import SameWork
from gpudoctor.core.diagnosis import BATCH, Evidence
from gpudoctor.core.objects import attribute, is_a
from gpudoctor.core.wording import capitalised, size
from gpudoctor.probes.allocator import Allocation
from gpudoctor.probes.data import columns
from gpudoctor.probes.layers import all_layers, name_of
from gpudoctor.probes.shapes import rows_of

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

_ESTIMATED = "This is an estimate from the layers' shapes; `%gpudoctor trial` measures the largest batch."


def examine_step(scene: Scene, allocation: Allocation, limit: int | None, available: str) -> Finding | None:
    batch = None if allocation.makes_a_weight else _batch_at_fault(scene, allocation)
    rows = _rows_on_the_device(scene, allocation, batch) if batch else 1
    trains = scene.is_training and not (batch and batch.is_for_validation)
    estimate = estimate_of(scene, allocation, limit, rows, trains)
    if allocation.makes_a_weight:  # no step has run
        estimate = replace(estimate, per_row=0)
    finding = examine_weights(scene, allocation, estimate, available) or _examine_results(scene, estimate, available)
    if batch and not finding:
        finding = _examine_batch(scene, allocation, estimate, batch, available)
    return replace(finding, breakdown=breakdown_of(scene, estimate)) if finding and scene.models else finding


def _batch_at_fault(scene: Scene, allocation: Allocation) -> Batch | None:
    """The batch whose size is in the tensor's shape. XLA's block has none, so there it is the needier one."""
    batches, replicas = batches_in_use(scene), _replicas(scene)
    leading = () if owner_of(scene, allocation) else (allocation.shape or ())[:2]  # a recurrent layer puts time first
    if seen := next((batch for rows in leading for batch in batches if rows == batch.size // replicas), None):
        return seen
    validation = next((batch for batch in batches if batch.is_for_validation), None)
    if validation is None or validation is batches[0]:
        return find_batch(scene, leading[0] if leading else None)
    for_training = batches[0].size * activations_in(scene, trains=True).total
    for_validation = validation.size * activations_in(scene, trains=False).total
    return validation if for_validation > for_training else batches[0]


def _rows_on_the_device(scene: Scene, allocation: Allocation, batch: Batch) -> int:
    """The rows in the step that failed. The data may have fewer than a batch, and each replica gets a share."""
    rows = max(1, _filled(scene, batch).size // _replicas(scene))
    is_an_output = any(gives_the_shape(layer, allocation) for layer in all_layers(*scene.models))
    return min(rows, allocation.rows or rows) if is_an_output and not owner_of(scene, allocation) else rows


def _filled(scene: Scene, batch: Batch) -> Batch:
    """The batch, no larger than the arrays from which it is cut."""
    arrays = columns(scene.call.x, "") if scene.call and not batch.is_for_validation else []
    return replace(batch, size=min(batch.size, (arrays and rows_of(arrays[0].value)) or batch.size))


def _replicas(scene: Scene) -> int:
    replicas = attribute(attribute(scene.model, "distribute_strategy"), "num_replicas_in_sync")
    return replicas if type(replicas) is int else 1


def _examine_results(scene: Scene, estimate: Estimate, available: str) -> Finding | None:
    """The finding, if all the predictions do not fit. They are there twice while Keras joins them."""
    limit = estimate.limit
    if not (scene.call and limit and 4 * estimate.results > limit and estimate.fixed + estimate.results > limit):
        return None
    return Finding(
        f"`predict` gathers the results for all of `{scene.call.text_of('x')}`, {size(estimate.results)}, "
        f"and joining them overfills {available}",
        ["No batch size will help: the results take the same room whatever the batch."],
        remedies=["Call `predict` on one slice of the data at a time, and reduce or save each result before the next."],
        probed=True,
    )


def _examine_batch(
    scene: Scene, allocation: Allocation, estimate: Estimate, batch: Batch, available: str
) -> Finding | None:
    """The finding that the step is too large, with the batch that should fit if any does."""
    if not scene.models:
        return None
    layer = maker_of(scene, allocation)
    fault, evidence = _fault(scene, allocation, estimate, layer, available)
    release = [RELEASE] if _is_crowded_out(scene, estimate) else []
    shapes = strip_around(scene, layer or _largest_layer(estimate))
    if not estimate.has_room_for_one:
        return Finding(
            capitalised(fault) if release else f"Even one example is too large: {fault}",
            evidence,
            [fixes.mixed_precision(scene)],
            layers=shapes,
            remedies=release or ["Use smaller inputs, fewer filters, or a stride in the first layers."],
            probed=True,
        )
    filled = _filled(scene, batch)
    fitting = SameWork(scene, filled).size_under(estimate.most_rows * _replicas(scene))
    smaller_batch = fixes.smaller_batch(scene, filled, fitting, estimate.limit)
    forecast = f"One example takes about {size(estimate.per_row)}, so {fitting} should fit. {_ESTIMATED}"
    return Finding(
        f"With `{batch.name}` at {batch.size}, {fault}",
        [*evidence, Evidence(forecast, BATCH) if estimate.limit and estimate.per_row else ""],
        [smaller_batch, fixes.accumulated_batch(scene, filled, fitting), fixes.mixed_precision(scene)],
        set_in=batch.site.location,
        layers=shapes,
        remedies=release if smaller_batch else [*release, f"Set `{batch.name}` to {fitting}."],
        probed=True,
    )


def _fault(
    scene: Scene, allocation: Allocation, estimate: Estimate, layer: Any, available: str
) -> tuple[str, list[str]]:
    """What overfills the memory, as a clause, and any evidence to go with it."""
    asked = allocation.size or 0
    if allocation.is_whole_step and 2 * asked > estimate.rows * estimate.per_row + estimate.held:
        return f"XLA needs one block of {size(asked)} for the step, which overfills {available}", []
    maker = f'"{name_of(layer)}"' if layer else "the model"
    needs = f"{maker} needs {describe(allocation) if asked else 'more memory'}"
    if is_too_large_alone(allocation, estimate.limit):
        return f"{needs}, which does not fit in {available}", []
    return _filler(scene, estimate, available), [f"There is no room left when {needs}."]


def _filler(scene: Scene, estimate: Estimate, available: str) -> str:
    """What takes the memory, when the tensor that failed is only the last straw."""
    in_step = estimate.rows * estimate.per_row
    if _is_crowded_out(scene, estimate):
        return f"the step finds no room: about {size(estimate.held)} of tensors from outside it fill {available}"
    if estimate.weights.total > in_step:
        weights = f"{weights_in_use(estimate)}, about {size(estimate.weights.total)}"
        return f"{weights}, and {size(in_step)} of activations fill {available}"
    if not estimate.activations.total:
        return f"the step's tensors fill {available}"
    largest = _largest_layer(estimate)
    above_all = f', above all that of "{name_of(largest)}",' if largest else ""
    return f"the layers' outputs{above_all} take about {size(in_step)} and fill {available}"


def _largest_layer(estimate: Estimate) -> Any:
    return next((layer for layer, _ in estimate.activations.by_layer if is_a(layer, "Layer")), None)


def _is_crowded_out(scene: Scene, estimate: Estimate) -> bool:
    """Whether tensors from outside the step take most of the memory."""
    outside = estimate.held - arrays_copied(scene)
    return outside > max(estimate.rows * estimate.per_row, estimate.weights.total, (estimate.limit or 0) / 2)
