"""What would fit when the weights are the problem."""

from __future__ import annotations

import re

from gpudoctor.causes.memory.shared.estimate import HEADROOM
from gpudoctor.core.wording import size
from gpudoctor.parse import Report
from gpudoctor.probes.weight_memory import WeightMemory

SMALLER_MODEL = "Use a smaller model or preset, or a machine with more memory: the weights themselves do not fit."
_PRESET = re.compile(r"""from_(?:preset|pretrained)\(\s*["'][^"'\n]{0,80}?[_-](\d{1,3}(?:\.\d)?)b(?![a-z])""", re.I)
_ADAPTERS = 1.02  # LoRA's matrices, with their gradients and slots, beside the frozen weights
_MOSTLY_FROZEN = 0.1
_HALF = 'Make the weights in half precision, with the policy `"bfloat16"` (`"mixed_float16"` keeps them in float32)'
_INT8 = 'Use int8 weights, from a quantised preset or Keras 3\'s `model.quantize("int8")`'
_NO_SLOTS = "Use an optimizer that keeps no copies, such as `Adafactor` or `SGD` without momentum"
_LORA = "Freeze all but the last layers, or train with LoRA"


def what_would_fit(memory: WeightMemory, room: int | None) -> list[str]:
    """Each way with its size, the mildest first. Where the room is known, only those that fit in it."""
    ways = _ways(memory)
    fitting = [(way, amount) for way, amount in ways if room is None or amount <= HEADROOM * room]
    if fitting:
        return [f"{way}: about {size(amount)}." for way, amount in fitting[:4]]
    least = min((amount for _, amount in ways), default=0)
    return [SMALLER_MODEL, f"Even in int8 they would take about {size(least)}."] if least else [SMALLER_MODEL]


def for_a_preset(report: Report, room: int | None) -> list[str]:
    """A model that failed to load cannot be read, but a name such as "gemma_7b_en" gives its size."""
    named = _PRESET.search(report.text)
    if named is None:
        return []
    parameters = int(float(named[1]) * 1e9)
    is_half = report.has("and type {bfloat16|half}")
    return what_would_fit(WeightMemory(parameters, parameters * (2 if is_half else 4)), room)


def _ways(memory: WeightMemory) -> list[tuple[str, float]]:
    half, int8 = 2 * memory.parameters, memory.parameters
    can_halve, can_quantise = memory.weights > 1.5 * half, memory.weights > 1.5 * int8
    can_freeze = memory.gradients > _MOSTLY_FROZEN * memory.weights
    training = memory.total - memory.weights
    ways = [
        (memory.optimizer > 0, _NO_SLOTS, memory.weights + memory.gradients + memory.update / 2),
        (can_halve, _HALF, memory.total * half / max(1, memory.weights)),
        (can_freeze, _LORA, memory.weights * _ADAPTERS),
        (can_freeze and can_halve, f"{_LORA}, on weights in half precision", half * _ADAPTERS),
        (can_freeze and can_quantise, f"{_LORA}, on int8 weights", int8 + half * (_ADAPTERS - 1)),
        (can_quantise and not can_freeze, _INT8, int8 + training),
    ]
    return [(way, amount) for applies, way, amount in ways if applies]
