"""The layers of a live Keras model, in Keras 2 and 3."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from typing import Any

from gpudoctor.core.diagnosis import LayerStep
from gpudoctor.core.objects import LIBRARIES, attribute, distinct, is_a, package_of
from gpudoctor.parse.phrase import Shape
from gpudoctor.probes.shapes import shape_of
from gpudoctor.probes.variables import number_in

RECURRENT = ("LSTM", "GRU", "SimpleRNN")
_STRIP_LENGTH = 7


def name_of(layer: Any) -> str:
    return str(attribute(layer, "name", type(layer).__name__))


def kind_of(layer: Any) -> str:
    return type(layer).__name__


def children(layer: Any) -> list[Any]:
    """The layers directly inside a model or layer, without inputs."""
    own = vars(layer)
    held = attribute(layer, "layers") or own.get("_layers") or own.get("_self_tracked_trackables") or []
    flat = [item for part in held for item in (part if is_a(part, "list") else [part])]
    return [item for item in flat if is_a(item, "Layer") and not is_a(item, "InputLayer", "Metric")]


def all_layers(*models: Any) -> list[Any]:
    """Every layer at any depth, in the order of the model."""
    layers: dict[int, Any] = {}
    waiting = [layer for model in models[::-1] for layer in children(model)[::-1]]
    while waiting:
        layer = waiting.pop()
        if id(layer) not in layers:
            layers[id(layer)] = layer
            waiting += children(layer)[::-1]
    return list(layers.values())


def layer_at(node: str | None, layers: Iterable[Any]) -> Any:
    """The innermost layer in a node's path. Keras 3 adds a number to each part of it."""
    by_name = {name_of(layer): layer for layer in layers}
    modules = (type(layer).__module__ for layer in by_name.values() if "_layers" in vars(layer))
    numbered = "keras.src" in next(modules, "")
    for part in reversed((node or "").split("/")[:-1]):
        spellings = [re.sub(r"_\d+$", "", part), part]
        for name in spellings if numbered else spellings[::-1]:
            if name in by_name:
                return by_name[name]
    return None


def output_shape(layer: Any) -> Shape | None:
    output = attribute(layer, "outputs") or attribute(layer, "output")
    return shape_of(output[0] if is_a(output, "list", "tuple") and output else output)


def strip(model: Any, at_fault: Any, detail: Callable[[Any], str] | None = None) -> list[LayerStep]:
    """The layers around the one at fault, each with its output shape unless `detail` says otherwise."""
    holders = (holder for holder in [model, *all_layers(model)] if any(layer is at_fault for layer in children(holder)))
    layers = children(next(holders, model))
    position = next((index for index, layer in enumerate(layers) if layer is at_fault), 0)
    first = max(0, min(position - _STRIP_LENGTH // 2, len(layers) - _STRIP_LENGTH))
    describe = detail or _shape_or_kind
    shown = layers[first : first + _STRIP_LENGTH]
    steps = [LayerStep(name_of(layer), describe(layer), layer is at_fault) for layer in shown]
    after = len(layers) - first - len(steps)
    return [*_gap(first), *steps, *_gap(after)]


def _shape_or_kind(layer: Any) -> str:
    return str(output_shape(layer) or kind_of(layer))


def _gap(layers: int) -> list[LayerStep]:
    return [LayerStep("…", f"{layers} more")] if layers else []


def input_shapes(model: Any) -> list[Shape]:
    """The shape that a model was built for at each input, with None for the batch. Empty if it is not built."""
    shapes = [shape_of(tensor) for tensor in attribute(model, "inputs") or []]
    if not shapes and attribute(model, "built") and not is_a(model, "Sequential"):
        own = vars(model)
        recorded = [*dict(own.get("_build_shapes_dict") or {}).values(), own.get("_build_input_shape")][0]
        sizes = recorded.as_list() if is_a(recorded, "TensorShape") and recorded.rank else recorded
        if is_a(sizes, "tuple", "list") and all(size is None or type(size) is int for size in sizes):
            shapes = [tuple(sizes)]
    return [(None, *shape[1:]) for shape in shapes if shape]


def path_to_output(model: Any, index: int = 0) -> list[Any]:
    """The layers that lead to one output, in order. At a merge it follows the first branch."""
    outputs = attribute(model, "outputs")
    if is_a(model, "Sequential") or not outputs:
        return children(model)
    path: list[Any] = []
    tensor = outputs[index]
    while (history := attribute(tensor, "_keras_history")) and not is_a(history[0], "InputLayer"):
        if any(layer is history[0] for layer in path):  # a shared layer
            break
        path.insert(0, history[0])
        tensor = attribute(history[0], "input")
        tensor = tensor[0] if is_a(tensor, "list", "tuple") else tensor
    return path


def unwrapped(layer: Any) -> Any:
    """The layer inside `Bidirectional` or `TimeDistributed`."""
    if is_a(layer, "Bidirectional"):
        return attribute(layer, "forward_layer")
    return attribute(layer, "layer") if is_a(layer, "TimeDistributed") else layer


def width_of(layer: Any) -> int | None:
    """The units of a dense or recurrent layer, or the filters of a convolution."""
    layer = unwrapped(layer)
    width = attribute(layer, "units") or attribute(layer, "filters")
    return int(width) if is_a(width, "int", "integer") else None


def activation_of(layer: Any) -> str:
    if is_a(layer, "Softmax"):
        return "softmax"
    return str(attribute(attribute(unwrapped(layer), "activation"), "__name__", "linear"))


def has_trained(model: Any, failed_steps: int = 0) -> bool:
    """An optimizer may have counted a step that failed."""
    return steps_of(attribute(model, "optimizer")) > failed_steps


def steps_of(optimizer: Any) -> int:
    steps = attribute(optimizer, "iterations") if is_a(optimizer, "Optimizer", "BaseOptimizer", "OptimizerV2") else None
    return int(number_in(steps) or 0)


def rank_needed(model: Any) -> int | None:
    """How many axes one sample must have for the model's first convolution or recurrent layer."""
    for layer in map(unwrapped, all_layers(model)):
        if is_a(layer, "Flatten", "Reshape", "Embedding", "Dense", "Lambda", "RepeatVector"):
            return None
        if type(rank := attribute(layer, "rank")) is int:
            return rank + 1 + is_a(layer, "RNN")
        if is_a(layer, "RNN"):
            return 2
    return None


def input_shape(model: Any) -> tuple[int | None, ...] | None:
    """The shape of one example, for a model with one declared input."""
    inputs = attribute(model, "inputs") or []
    shape = shape_of(inputs[0]) if len(inputs) == 1 else None
    return shape[1:] if shape else None


def weights_of(model: Any) -> list[Any]:
    return distinct(weight for layer in [model, *all_layers(model)] for weight in own_weights(layer))


def trainable_weights_of(model: Any) -> list[Any]:
    if not attribute(model, "trainable"):  # Keras then trains nothing, even a layer that was unfrozen afterwards
        return []
    layers = [layer for layer in [model, *all_layers(model)] if attribute(layer, "trainable")]
    return distinct(weight for layer in layers for weight in own_weights(layer) if attribute(weight, "trainable"))


def own_weights(layer: Any) -> list[Any]:
    """Read from the layer's own lists, as `weights` is a property that the user's layers may override."""
    lists = ("_trainable_variables", "_non_trainable_variables", "_trainable_weights", "_non_trainable_weights")
    return [weight for name in lists for weight in vars(layer).get(name, ())]


def has_own_step(model: Any) -> bool:
    """Whether the user has written its `train_step`."""
    return overrides(model, "train_step")


def overrides(model: Any, *methods: str) -> bool:
    """Whether a class of the user's gives it one of these methods."""
    own_classes = (kind for kind in type(model).__mro__ if package_of(kind) not in LIBRARIES)
    return any(method in vars(kind) for kind in own_classes for method in methods)
