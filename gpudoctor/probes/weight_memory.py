"""The memory that a Keras model takes whatever the batch: its weights, their gradients and its optimizer's state."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

from gpudoctor.core.objects import attribute, is_a
from gpudoctor.probes.holders import size_of
from gpudoctor.probes.layers import trainable_weights_of, weights_of
from gpudoctor.probes.shapes import shape_of

# The copies of each trainable weight that an optimizer keeps. Adafactor's row and column sums are next to nothing.
_SLOTS = {"SGD": 0, "Adafactor": 0, "RMSprop": 1, "Adagrad": 1, "Lion": 1}
_USUAL_SLOTS = 2  # as Adam and its kin
_OPTIONS_WITH_A_SLOT = ("amsgrad", "centered", "use_ema", "gradient_accumulation_steps")
_COPIES_IN_AN_UPDATE = 2  # of one weight, unless XLA fuses the arithmetic


@dataclass(frozen=True)
class WeightMemory:
    """In bytes, but for `parameters`."""

    parameters: int = 0
    weights: int = 0
    gradients: int = 0
    optimizer: int = 0
    update: int = 0  # what the optimizer's arithmetic takes for a moment
    optimizer_name: str = ""

    def __add__(self, other: WeightMemory) -> WeightMemory:
        return WeightMemory(
            self.parameters + other.parameters,
            self.weights + other.weights,
            self.gradients + other.gradients,
            self.optimizer + other.optimizer,
            max(self.update, other.update),
            self.optimizer_name or other.optimizer_name,
        )

    @property
    def total(self) -> int:
        return self.weights + self.gradients + self.optimizer + self.update


def weight_memory(model: Any, optimizer: Any, trains: bool, is_compiled: bool = False) -> WeightMemory:
    weights = weights_of(model)
    parameters = sum(math.prod(length or 1 for length in shape_of(weight) or ()) for weight in weights)
    if not trains:
        return WeightMemory(parameters, sum(map(size_of, weights)))
    optimizer = attribute(optimizer, "inner_optimizer") or optimizer  # inside a `LossScaleOptimizer`
    trained = [size_of(weight) for weight in trainable_weights_of(model)]
    slots = _slots(optimizer)
    return WeightMemory(
        parameters,
        sum(map(size_of, weights)),
        gradients=sum(trained),
        optimizer=slots * sum(trained),
        update=0 if is_compiled else min(slots + 1, _COPIES_IN_AN_UPDATE) * max(trained, default=0),
        optimizer_name="" if optimizer is None else type(optimizer).__name__,
    )


def optimizer_state(optimizer: Any) -> int:
    """What it holds now, which is nothing before its first step."""
    optimizer = attribute(optimizer, "inner_optimizer") or optimizer
    return sum(map(size_of, attribute(optimizer, "_variables") or ()))


def _slots(optimizer: Any) -> int:
    slots = next((slots for kind, slots in _SLOTS.items() if is_a(optimizer, kind)), _USUAL_SLOTS)
    options = [*_OPTIONS_WITH_A_SLOT]
    if is_a(optimizer, "SGD") and is_a(optimizer, "_BaseOptimizer"):
        slots = 1  # Keras 2 makes room for momentum even where there is none
    elif is_a(optimizer, "SGD", "RMSprop"):
        options.append("momentum")
    values = (attribute(optimizer, option) for option in options)
    return slots + sum(type(value) in (bool, int, float) and value > 0 for value in values)
