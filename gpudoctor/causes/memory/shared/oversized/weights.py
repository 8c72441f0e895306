"""Weights that do not fit, whatever the batch."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from gpudoctor.causes.cause import Finding
from gpudoctor.causes.memory.shared import fixes
from gpudoctor.causes.memory.shared.estimate import Estimate, owner_of
from gpudoctor.causes.memory.shared.lighter import for_a_preset, what_would_fit
from gpudoctor.causes.memory.shared.oversized.tensor import is_too_large_alone, maker_of, strip_around
from gpudoctor.causes.memory.shared.room import RELEASE
from gpudoctor.core.objects import is_a
from gpudoctor.core.wording import capitalised, size
from gpudoctor.probes.allocator import Allocation
from gpudoctor.probes.holders import size_of
from gpudoctor.probes.layers import all_layers, kind_of, name_of, own_weights
from gpudoctor.probes.shapes import shape_of

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

_LARGE_WEIGHT = 256 << 20
_LARGE_WEIGHT_SHARE = 8  # training holds four copies of a weight, which then take half of the memory
_SAME_FOR_ANY_BATCH = "No batch size will help: a weight takes the same room whatever the batch."
_SMALLER_INPUT = "Shrink the layer: pool before `Flatten`, use smaller inputs, or give it fewer units."
_FEWER_ROWS = "Give an embedding fewer rows or dimensions."


def examine_weights(scene: Scene, allocation: Allocation, estimate: Estimate, available: str) -> Finding | None:
    """The finding, if one weight or all of them together leave no room for any batch."""
    limit = estimate.limit
    is_large = (allocation.size or 0) > (limit / _LARGE_WEIGHT_SHARE if limit else _LARGE_WEIGHT)
    if allocation.makes_a_weight and is_large and not owner_of(scene, allocation):
        return _new_weight(scene, allocation, limit, available)
    is_large_and_own = is_large and owner_of(scene, allocation) and (allocation.makes_a_weight or not limit)
    if not (estimate.blames_the_weights or is_large_and_own):
        return None
    owned = ((layer, weight) for layer in all_layers(*scene.models) for weight in own_weights(layer))
    layer, weight = max(owned, key=lambda pair: size_of(pair[1]), default=(None, None))
    if 2 * size_of(weight) < estimate.weights.weights or layer is None:
        return _all_the_weights(estimate, available)
    return _one_weight(scene, layer, weight, estimate, available)


def weights_in_use(estimate: Estimate) -> str:
    if estimate.weights.gradients * 10 < estimate.weights.weights:
        return "the weights"
    copies = " and the optimizer's copies" if estimate.weights.optimizer else ""
    return f"the weights with their gradients{copies}"


def _all_the_weights(estimate: Estimate, available: str) -> Finding:
    memory = estimate.weights
    return Finding(
        f"{capitalised(weights_in_use(estimate))}, about {size(memory.total)}, fill {available}",
        [_SAME_FOR_ANY_BATCH, f"The model has {memory.parameters:,} parameters, which take {size(memory.weights)}."],
        remedies=_ways_to_fit(estimate),
        probed=True,
    )


def _one_weight(scene: Scene, layer: Any, weight: Any, estimate: Estimate, available: str) -> Finding:
    memory = estimate.weights
    copies = "with its gradient and the optimizer's copies " if memory.total > 2 * memory.weights else ""
    return Finding(
        f'{kind_of(layer)} "{name_of(layer)}" has a weight of {shape_of(weight)}, {size(size_of(weight))}, '
        f"and {copies}it fills {available}",
        [_SAME_FOR_ANY_BATCH],
        [fixes.pooling_for_flatten(scene) if _follows_flatten(scene, layer) else None],
        layers=strip_around(scene, layer, lambda sized: size(sum(map(size_of, own_weights(sized))))),
        remedies=[_FEWER_ROWS if is_a(layer, "Embedding") else _SMALLER_INPUT, *_ways_to_fit(estimate)],
        probed=True,
    )


def _ways_to_fit(estimate: Estimate) -> list[str]:
    ways = what_would_fit(estimate.weights, estimate.limit and estimate.limit - estimate.held)
    return [*ways, RELEASE] if estimate.held > estimate.weights.total / 4 else ways


def _new_weight(scene: Scene, allocation: Allocation, limit: int | None, available: str) -> Finding:
    """The finding for a weight that could not even be made, so that no layer has it."""
    layer = maker_of(scene, allocation)
    whose = f'{kind_of(layer)} "{name_of(layer)}" has a weight' if layer else "The model has a weight"
    beside = "" if is_too_large_alone(allocation, limit) else "beside what is there already "
    shape = f"{allocation.shape}, " if allocation.shape else ""
    may_be_a_matrix = not allocation.shape or len(allocation.shape) == 2
    is_dense = may_be_a_matrix and (layer is None or is_a(layer, "Dense"))
    return Finding(
        f"{whose} of {shape}{size(allocation.size or 0)}, and {beside}it does not fit in {available}",
        [_SAME_FOR_ANY_BATCH],
        [fixes.pooling_for_flatten(scene) if is_dense else None],
        remedies=for_a_preset(scene.report, limit) or [_SMALLER_INPUT, _FEWER_ROWS],
    )


def _follows_flatten(scene: Scene, dense: Any) -> bool:
    """Whether a `Flatten` comes before it, with no other `Dense` between the two."""
    layers = [layer for layer in all_layers(*scene.models) if is_a(layer, "Flatten", "Dense")]
    position = next((index for index, layer in enumerate(layers) if layer is dense), 0)
    return position > 0 and is_a(layers[position - 1], "Flatten")
