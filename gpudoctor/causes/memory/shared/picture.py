"""What fills the memory, as the bar on a card."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from gpudoctor.causes.memory.shared.estimate import Estimate
from gpudoctor.causes.memory.shared.gpu_holders import memory_of_others
from gpudoctor.causes.memory.shared.room import arrays_copied, failed_gpu, variables_on_the_device
from gpudoctor.core.diagnosis import Breakdown, Part
from gpudoctor.core.wording import count, listing, size
from gpudoctor.probes.layers import name_of

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

_NAMED_LAYERS = 3
_NAMED_VARIABLES = 2
_VISIBLE = 0.002  # of the whole


def breakdown_of(scene: Scene, estimate: Estimate) -> Breakdown:
    weights, gpu = estimate.weights, failed_gpu(scene)
    others = memory_of_others(gpu) if gpu else 0
    training = f"gradients and {weights.optimizer_name or 'optimizer'}" if weights.optimizer else "gradients"
    amounts = [
        ("other processes", others),
        (_held_by(scene, estimate), estimate.held),
        ("all the predictions", estimate.results),
        ("weights", weights.weights),
        (training, weights.total - weights.weights),
        *_activations(estimate),
    ]
    total = sum(amount for _, amount in amounts)
    parts = [Part(name, amount, size(amount)) for name, amount in amounts if amount > _VISIBLE * total]
    room = estimate.limit and estimate.limit + others
    return Breakdown("Estimate", tuple(parts), Part("available", room, size(room)) if room else None)


def _activations(estimate: Estimate) -> Iterator[tuple[str, float]]:
    """The step's bytes by layer: in the model's proportions, at the size that the error shows."""
    activations, total = estimate.activations, estimate.rows * estimate.per_row
    layers = [(layer, amount) for layer, amount in activations.by_layer if layer is not None]
    named = [(layer, total * amount / activations.total) for layer, amount in layers[:_NAMED_LAYERS]]
    yield from ((f"activations of `{name_of(layer)}`", amount) for layer, amount in named)
    rest = len(layers) - len(named)
    unnamed = f"activations of {count(rest, 'other layer')}" if rest else "the batch and its loss"
    yield unnamed if named else "the step's tensors", total - sum(amount for _, amount in named)


def _held_by(scene: Scene, estimate: Estimate) -> str:
    variables, copied = variables_on_the_device(scene)[:_NAMED_VARIABLES], arrays_copied(scene)
    names = [f"`{holder.name}`" for holder in variables]
    if scene.call and copied > estimate.held / 10:
        names.append(f"the copy of `{scene.call.text_of('x')}`")
    unnamed = estimate.held - copied - sum(holder.size for holder in variables)
    if unnamed > estimate.held / 10 or not names:
        names.append("other tensors")
    return listing(names)
