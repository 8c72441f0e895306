"""An estimate of the memory that each example of a batch takes, at the fullest moment of a step."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from gpudoctor.core.objects import attribute, is_a
from gpudoctor.probes.forward_pass import ForwardPass, Operation, Tensor
from gpudoctor.probes.layer_costs import LayerCost, cost_of, workspace_of
from gpudoctor.probes.layers import trainable_weights_of, weights_of

_NO_LAYER = 0  # in place of a layer's id, for the inputs and the loss
_FOR_HIDDEN_CODE = 1.15  # the sums and products between a subclass's layers


@dataclass(frozen=True)
class Activations:
    """Bytes for one example, the largest first. The layer is None for the inputs and the loss."""

    by_layer: tuple[tuple[Any, float], ...] = ()
    workspace: int = 0  # for any batch

    @property
    def total(self) -> float:
        return sum(amount for _, amount in self.by_layer)


def activations_of(model: Any, forward: ForwardPass, trains: bool, is_eager: bool = False) -> Activations:
    trained = {id(weight) for weight in trainable_weights_of(model)} if trains else set()
    fullest = max(_moments(forward, trained, is_eager, _copies_in_the_loss(model) * trains), key=Counter.total)
    layers = {id(operation.layer): operation.layer for operation in forward.operations}
    margin = _FOR_HIDDEN_CODE if forward.hides_code else 1
    by_layer = tuple((layers.get(key), amount * margin) for key, amount in fullest.most_common() if amount)
    learning = (operation for operation in forward.operations if _trains(operation.layer, trained))
    return Activations(by_layer, int(max(map(workspace_of, learning), default=0)))


def _moments(forward: ForwardPass, trained: set[int], is_eager: bool, in_the_loss: int) -> Iterator[Counter[int]]:
    """What each layer holds, by its id, as each call runs forwards and as it runs backwards.

    Nothing is kept before the first layer that trains, so a frozen backbone takes no more than it does in `predict`.
    """
    last_use = _last_uses(forward)
    kept = Counter({_NO_LAYER: sum(tensor.size for tensor in forward.inputs)})
    makers: dict[Tensor, int] = {}
    passing: set[Tensor] = set()  # needed by a later layer, but not by the backward pass
    awaited: set[Tensor] = set()  # needed by a later layer, which will send a gradient back
    for index, operation in enumerate(forward.operations):
        own = id(operation.layer)
        inputs = {tensor.buffer for tensor in operation.inputs}
        trains = _trains(operation.layer, trained)
        is_taped = trains or not awaited.isdisjoint(inputs)
        cost = cost_of(operation, trains)
        makers |= dict.fromkeys(operation.outputs, own)
        passing.update(operation.outputs)
        if is_taped:
            awaited.update(operation.outputs)
            kept[own] += int(cost.kept)
            for tensor in passing & _needed_backwards(operation, cost):
                kept[makers[tensor]] += tensor.size
                passing.remove(tensor)
        yield _sum(kept, passing, makers, own, cost.forward)
        if is_taped:
            yield _sum(kept, awaited, makers, own, cost.backward)
        finished = {tensor for tensor in (*inputs, *operation.outputs) if last_use.get(tensor, index) <= index}
        if not is_eager:  # run eagerly, a functional model holds each output until it returns
            passing -= finished
        awaited -= finished
    yield _sum(kept, passing, makers, _NO_LAYER, in_the_loss * sum(tensor.size for tensor in forward.outputs))


def _last_uses(forward: ForwardPass) -> dict[Tensor, int]:
    """The index of the last operation that reads each buffer. The model's outputs outlast them all."""
    operations = forward.operations
    last_use = {tensor.buffer: index for index, operation in enumerate(operations) for tensor in operation.inputs}
    return last_use | {tensor.buffer: len(operations) for tensor in forward.outputs}


def _needed_backwards(operation: Operation, cost: LayerCost) -> set[Tensor]:
    inputs = [tensor.buffer for tensor in operation.inputs] if cost.keeps_inputs else []
    return {*inputs, *(operation.outputs if cost.keeps_outputs else [])}


def _copies_in_the_loss(model: Any) -> int:
    """Tensors as large as the output: labels, each value's loss, and its gradient. A sparse loss has only the last."""
    loss = attribute(model, "loss")
    return 1 if "sparse" in (loss if type(loss) is str else type(loss).__name__).lower() else 3


def _sum(kept: Counter[int], tensors: set[Tensor], makers: dict[Tensor, int], own: int, scratch: float) -> Counter[int]:
    held = kept.copy()
    held[own] += int(scratch)
    for tensor in tensors:
        held[makers[tensor]] += tensor.size
    return held


def _trains(layer: Any, trained: set[int]) -> bool:
    """An operation such as `x + y` is no layer."""
    return bool(trained) and is_a(layer, "Layer") and any(id(weight) in trained for weight in weights_of(layer))
