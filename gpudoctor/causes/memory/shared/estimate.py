"""What a failed step needs: reckoned from the model, and corrected by what the allocator saw."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from gpudoctor.causes.memory.shared.room import arrays_copied, in_use_now, variables_on_the_device
from gpudoctor.core.objects import attribute, distinct, package_of
from gpudoctor.parse.phrase import Shape
from gpudoctor.probes.activations import Activations, activations_of
from gpudoctor.probes.allocator import Allocation
from gpudoctor.probes.data import inputs_and_labels
from gpudoctor.probes.forward_pass import ForwardPass, forward_pass
from gpudoctor.probes.holders import tensors_held_by
from gpudoctor.probes.layers import all_layers, own_weights
from gpudoctor.probes.shapes import shape_of
from gpudoctor.probes.weight_memory import WeightMemory, optimizer_state, weight_memory

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

HEADROOM = 0.85  # free memory lies in pieces, and convolutions need scratch space
_SMALLEST_BLOCK = 0.2  # of the estimate. XLA fuses much, but a block under this is not the step's.
_UNEXPLAINED = 1.5  # times the estimate: the step holds tensors that the model's layers do not show
_READ_AHEAD = 3  # batches
_NEXT_TO_NOTHING = 0.1


@dataclass(frozen=True)
class Estimate:
    """In bytes, on one device."""

    weights: WeightMemory
    activations: Activations
    rows: int  # in the step that failed
    per_row: float  # 0 if nothing shows it
    held: int  # by tensors from outside the step
    limit: int | None
    trains: bool
    results: int = 0  # what `predict` gathers from all its batches
    read_ahead: int = 0  # for each row, in the batches that wait their turn

    @property
    def fixed(self) -> int:
        return self.weights.total + self.held + self.results

    @property
    def most_rows(self) -> float:
        """How many rows should fit: at most half of those that failed, and with nothing to go by a quarter."""
        if not (self.limit and self.per_row):
            return self.rows / 4
        free = self.limit - self.fixed
        usable = HEADROOM * max(free - self.activations.workspace, free / 3)
        return min(usable / (self.per_row + self.read_ahead), self.rows / 2)

    @property
    def has_room_for_one(self) -> bool:
        return self.rows > 1 and (not self.limit or self.fixed + self.per_row / _UNEXPLAINED <= self.limit)

    @property
    def blames_the_weights(self) -> bool:
        """Whether they do not fit by themselves, or no smaller batch would free enough to matter."""
        total = self.weights.total
        if self.limit and total + min(self.per_row, _NEXT_TO_NOTHING * total) > self.limit:
            return True
        is_most = total > max(self.held, (self.limit or 0) / 2)
        return is_most and 0 < self.rows * self.per_row < _NEXT_TO_NOTHING * total


def estimate_of(scene: Scene, allocation: Allocation, limit: int | None, rows: int, trains: bool) -> Estimate:
    is_compiled = allocation.is_compiled or bool(scene.call and attribute(scene.model, "jit_compile") is True)
    memories = [weight_memory(model, _optimizer(scene, model), trains, is_compiled) for model in _models(scene)]
    weights = sum(memories, WeightMemory())
    activations = activations_in(scene, trains, allocation, _is_eager(scene, allocation))
    estimate = Estimate(weights, activations, rows, activations.total, _held(scene, allocation, rows), limit, trains)
    estimate = replace(estimate, results=_results(scene), read_ahead=(_READ_AHEAD - 1) * _input_bytes(scene))
    if owner_of(scene, allocation):  # its size does not grow with the batch
        allocation = replace(allocation, size=0)
    return _corrected(estimate, allocation, is_measured=_in_use_now(scene, allocation) is not None)


def activations_in(
    scene: Scene, trains: bool, allocation: Allocation | None = None, is_eager: bool = False
) -> Activations:
    """For one example. Training holds those of all the models at once, and inference those of the largest."""
    passes = [(model, _forward_pass(scene, model, allocation)) for model in _models(scene)]
    by_model = [activations_of(model, forward, trains, is_eager) for model, forward in passes if forward.is_sized]
    if not trains:
        return max(by_model, key=lambda activations: activations.total, default=Activations())
    by_layer = sorted((part for activations in by_model for part in activations.by_layer), key=lambda part: -part[1])
    return Activations(tuple(by_layer), max((activations.workspace for activations in by_model), default=0))


def owner_of(scene: Scene, allocation: Allocation) -> Any:
    """The layer that has a weight of the failed tensor's shape."""
    layers = all_layers(*scene.models) if allocation.shape else []
    return next((layer for layer in layers[::-1] if allocation.shape in map(shape_of, own_weights(layer))), None)


def power_of_two_under(most: float) -> int:
    return 1 << math.floor(math.log2(max(1, most)))


def _corrected(estimate: Estimate, allocation: Allocation, is_measured: bool) -> Estimate:
    """Bring the reckoning in line with the error. `is_measured` says that `held` is the allocator's own count."""
    if allocation.is_whole_step and (by_block := _corrected_by_the_block(estimate, allocation.size or 0)):
        return by_block
    rows, reckoned, in_use = estimate.rows, estimate.per_row, allocation.in_use or 0
    in_step = max(0, in_use - estimate.fixed - estimate.activations.workspace - rows * estimate.read_ahead)
    unexplained = in_step - _UNEXPLAINED * reckoned * rows
    if reckoned and not is_measured and unexplained > in_use / 2:
        return replace(estimate, held=estimate.held + int(in_step - reckoned * rows))
    failed_per_row = (allocation.size or 0) / rows
    reached = in_step / rows + failed_per_row
    if reached <= _UNEXPLAINED * reckoned:
        at_least = (estimate.limit - estimate.fixed) / rows if estimate.limit else 0  # or it would not have failed
        return replace(estimate, per_row=max(reckoned, reached, min(at_least, _UNEXPLAINED * reckoned)))
    # The step may have been only half way, and each tensor gets a gradient.
    per_row = 2 * (reached + failed_per_row) if estimate.trains else max(3 * failed_per_row, 2 * reached)
    return replace(estimate, per_row=per_row)


def _corrected_by_the_block(estimate: Estimate, block: int) -> Estimate | None:
    """Size the step by the one block that XLA asks for. None if that is too small to be the step's."""
    rows, weights, reckoned = estimate.rows, estimate.weights, estimate.per_row
    if block <= weights.total and estimate.blames_the_weights:
        return estimate
    if block < _SMALLEST_BLOCK * reckoned * rows:
        return None
    # The block holds the gradients too, unless XLA has fused them away.
    gradients = min(weights.gradients, max(block // 2, block - int(reckoned * rows)))
    return replace(estimate, per_row=(block - gradients) / rows, weights=replace(weights, gradients=gradients))


def _models(scene: Scene) -> list[Any]:
    """The models that the step runs. A loop of the user's may run several, of which one may be part of another."""
    if scene.call:
        return scene.models[:1]
    inner = {id(layer) for layer in all_layers(*scene.models)}
    return [model for model in scene.models if id(model) not in inner]


def _optimizer(scene: Scene, model: Any) -> Any:
    used = [] if scene.call else [value for _, value in scene.involved("Optimizer", "BaseOptimizer", "OptimizerV2")]
    return used[0] if used else attribute(model, "optimizer")


def _is_eager(scene: Scene, allocation: Allocation) -> bool:
    if allocation.is_compiled or scene.report.node:
        return False
    on_torch = any(package_of(base) == "torch" for base in type(scene.model).__mro__)
    return scene.call is None or on_torch or attribute(scene.model, "run_eagerly") is True


def _forward_pass(scene: Scene, model: Any, allocation: Allocation | None) -> ForwardPass:
    """The model's tensors. An axis that the model and the data leave open is as long as the failed tensor shows."""
    shapes = _data_shapes(scene, model)
    forward = forward_pass(model, shapes)
    if allocation is None or forward.is_sized:
        return forward
    failed_axes = (allocation.shape or ())[1:]
    for length in sorted(set(filter(None, failed_axes)), reverse=True):
        tried = forward_pass(model, shapes, length)
        outputs = (tensor for operation in tried.operations for tensor in operation.outputs)
        if any(Counter(tensor.shape) == Counter(failed_axes) for tensor in outputs):
            return tried
    return forward


def _data_shapes(scene: Scene, model: Any) -> list[Shape]:
    """The shapes of the inputs that the model is given, as far as they can be read."""
    code = scene.code
    if scene.call:
        candidates = [scene.call.x]
    else:
        calls = (call for call in code.running_calls if code.value(call.func) is model)
        candidates = [*(code.value(call.argument("inputs", 0)) for call in calls), *scene.datasets]
    for data in candidates:
        if shapes := [tensor.shape for tensor in inputs_and_labels(data, None)[0] if tensor.shape]:
            return shapes
    return []


def _results(scene: Scene) -> int:
    """The bytes of all predictions, which Keras on TensorFlow keeps on the device until it joins them."""
    call = scene.call
    shapes = _data_shapes(scene, call.model) if call and call.method == "predict" and arrays_copied(scene) else []
    outputs = forward_pass(scene.model, shapes).outputs if shapes else []
    return sum((shapes[0][0] or 0) * tensor.size for tensor in outputs)


def _held(scene: Scene, allocation: Allocation, rows: int) -> int:
    """The bytes that will be there for the next try too. A fix first frees what the failed call has left behind."""
    known = sum(holder.size for holder in variables_on_the_device(scene)) + arrays_copied(scene)
    now = _in_use_now(scene, allocation)
    if now is None:
        return known
    optimizers = distinct(_optimizer(scene, model) for model in _models(scene))
    own = sum(weight_memory(model, None, trains=False).weights for model in _models(scene))
    left_behind = tensors_held_by(scene.frames) + _READ_AHEAD * rows * _input_bytes(scene)
    return max(known, now - own - sum(map(optimizer_state, optimizers)) - left_behind)


def _input_bytes(scene: Scene) -> int:
    """The size of one example's inputs."""
    shapes = _data_shapes(scene, scene.model) if scene.call else []
    return sum(4 * math.prod(length or 1 for length in shape[1:]) for shape in shapes)


def _in_use_now(scene: Scene, allocation: Allocation) -> int | None:
    """The allocator's count, unless the step ran eagerly: then the error still holds the step's own tensors."""
    return None if _is_eager(scene, allocation) else in_use_now(scene)
