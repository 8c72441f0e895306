"""The tensor that failed: its kind, and the layer that makes it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from gpudoctor.core.diagnosis import LayerStep
from gpudoctor.core.objects import is_a
from gpudoctor.core.wording import size
from gpudoctor.probes.allocator import Allocation
from gpudoctor.probes.layers import all_layers, children, layer_at, output_shape, strip

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

HUGE = 1 << 30  # a large share of any GPU, when the limit is unknown


def describe(allocation: Allocation) -> str:
    if allocation.shape is None:
        return f"a block of {size(allocation.size or 0)}"
    return f"a tensor of shape {allocation.shape} ({size(allocation.size or 0)})"


def is_square(allocation: Allocation) -> bool:
    shape = allocation.shape or ()
    return len(shape) == 2 and shape[0] == shape[1] and (shape[0] or 0) > 1000 and not allocation.makes_a_weight


def is_too_large_alone(allocation: Allocation, limit: int | None) -> bool:
    return (allocation.size or 0) > (limit or HUGE)


def maker_of(scene: Scene, allocation: Allocation) -> Any:
    """The layer whose tensor it is. A node's name is ambiguous, and a gradient has the shape of the layer before."""
    layers = [layer for layer in all_layers(*scene.models) if not children(layer)]
    named = _running_layer(scene) or layer_at(scene.report.node, all_layers(*scene.models))
    position = next((index for index, layer in enumerate(layers) if layer is named), None)
    fitting = [index for index, layer in enumerate(layers) if gives_the_shape(layer, allocation)]
    if position is None:
        return named or (layers[fitting[0]] if len(fitting) == 1 else None)
    return layers[min(fitting, key=lambda index: abs(index - position), default=position)]


def _running_layer(scene: Scene) -> Any:
    layers = (value for value in scene.locals_named("self") if is_a(value, "Layer") and not is_a(value, "Model"))
    return next(layers, None)


def gives_the_shape(layer: Any, allocation: Allocation) -> bool:
    """Whether its output has the failed tensor's axes, in any order, since a GPU puts the channels first."""
    own, failed = output_shape(layer), allocation.shape
    return bool(own and failed and Counter(own[1:]) == Counter(failed[1:]))


def strip_around(scene: Scene, layer: Any, detail: Callable[[Any], str] | None = None) -> list[LayerStep]:
    return strip(scene.model, layer, detail) if scene.models and layer else []
