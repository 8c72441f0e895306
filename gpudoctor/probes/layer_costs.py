"""What one call of a layer takes beside its inputs and outputs. `benchmarks/memory.py` holds these to real peaks."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any

from gpudoctor.core.objects import LIBRARIES, attribute, is_a, package_of
from gpudoctor.probes.forward_pass import ATTENTION, Operation
from gpudoctor.probes.layers import activation_of, all_layers, kind_of, unwrapped, width_of

# Their gradients need nothing from the forward pass.
_LINEAR = (
    *("Add", "Subtract", "Average", "Concatenate", "Rescaling", "Normalization", "RepeatVector", "Permute"),
    *("Embedding", "GetItem", "Mean", "Sum", "Transpose", "Cast"),
)
_LINEAR_FAMILIES = ("Padding", "Cropping", "AveragePooling", "UpSampling")
_WITH_A_KERNEL = ("Separable", "Conv", "Dense")
_FROM_THE_OUTPUT = ("relu", "relu6", "sigmoid", "tanh", "softmax", "elu", "selu", "exponential")  # their gradients
_KEPT_BY_ACTIVATIONS = {"gelu": 4, "silu": 2, "swish": 2, "mish": 4, "hard_silu": 3, "hard_swish": 3}
_PATCH_BUFFER = 30 << 20
_KEPT_FOR_A_TIME_STEP = {"LSTM": 9, "GRU": 9, "SimpleRNN": 2}  # in tensors as wide as the layer


@dataclass(frozen=True)
class LayerCost:
    """In bytes for one example."""

    keeps_inputs: bool = False  # until the backward pass
    keeps_outputs: bool = False
    kept: float = 0  # tensors of its own that it keeps as long
    forward: float = 0  # for a moment
    backward: float = 0


@dataclass(frozen=True)
class _Sizes:
    """The bytes of an operation's largest input and largest output."""

    input: int
    output: int
    widening: float  # how much larger the output is in float32

    @property
    def in_float32(self) -> float:
        """The output's, as statistics and random numbers are even under mixed precision."""
        return self.output * self.widening


def cost_of(operation: Operation, trains: bool) -> LayerCost:
    """`trains` says whether the layer's own weights get gradients."""
    layer = operation.layer
    if is_a(layer, "RNN", "Bidirectional") and operation.inputs and operation.inputs[0].shape:
        return _recurrent(operation)
    if is_a(layer, *ATTENTION) and operation.inputs:
        return _attention(operation)
    sizes = _sizes_of(operation)
    if package_of(type(layer)) not in LIBRARIES or is_a(layer, "Lambda"):
        largest = max(sizes.input, sizes.output)
        return LayerCost(keeps_inputs=True, kept=sizes.output, forward=largest, backward=sizes.output)
    return _built_in(layer, sizes, trains)


def workspace_of(operation: Operation) -> float:
    """For any batch. The gradients of a convolution lay its input's patches out in two buffers."""
    layer, window = operation.layer, attribute(operation.layer, "kernel_size")
    if "Conv" not in kind_of(layer) or "Depthwise" in kind_of(layer) or not is_a(window, "tuple", "list"):
        return 0
    shapes = [tensor.shape for tensor in (*operation.inputs[:1], *operation.outputs[:1])]
    channels, filters = ((shape[-1] or 1) if shape else 1 for shape in (shapes[0], shapes[-1]))
    patch = math.prod(window) * channels
    return 2 * _PATCH_BUFFER * patch / (patch + filters)


def _sizes_of(operation: Operation) -> _Sizes:
    return _Sizes(
        input=max((tensor.size for tensor in operation.inputs), default=0),
        output=max((tensor.size for tensor in operation.outputs), default=0),
        widening=max((4 / tensor.item_bytes for tensor in operation.outputs), default=1),
    )


def _built_in(layer: Any, sizes: _Sizes, trains: bool) -> LayerCost:
    kind = kind_of(layer)
    if is_a(layer, *_LINEAR) or any(family in kind for family in _LINEAR_FAMILIES):
        return LayerCost()
    if is_a(layer, "BatchNormalization", "BatchNormalizationBase"):
        return _normalising(sizes.in_float32) if trains else LayerCost()
    if "Normalization" in kind:
        return _normalising(2 * sizes.in_float32)
    if "Dropout" in kind:
        return LayerCost(kept=sizes.in_float32 / 4, forward=sizes.in_float32)
    if is_a(layer, "ReLU", "Softmax", "Activation", "ELU"):
        return _activated(LayerCost(), activation_of(layer) if is_a(layer, "Activation") else "relu", sizes.output)
    if "MaxPooling" in kind:
        return LayerCost(keeps_inputs=True, keeps_outputs=True, backward=sizes.input if "Global" in kind else 0)
    if any(family in kind for family in _WITH_A_KERNEL):
        return _activated(_multiplying(kind, sizes, trains), activation_of(layer), sizes.output)
    return LayerCost(keeps_inputs=True, forward=sizes.output)


def _normalising(size: float) -> LayerCost:
    return LayerCost(keeps_inputs=True, kept=size, forward=size, backward=size)


def _multiplying(kind: str, sizes: _Sizes, trains: bool) -> LayerCost:
    """A dense layer or a convolution, before its activation."""
    if "Separable" in kind:
        return LayerCost(keeps_inputs=trains, kept=sizes.input, forward=sizes.input)
    packed = 0.4 * sizes.output if "Conv" in kind and "Depthwise" not in kind else 0
    # Under mixed precision, a kernel may multiply in float32.
    widened = sizes.widening * (sizes.input + sizes.output) if sizes.widening > 1 else 0
    scratch = max(packed, widened)
    return LayerCost(keeps_inputs=trains, forward=scratch, backward=scratch)


def _activated(cost: LayerCost, activation: str, output: int) -> LayerCost:
    if activation == "linear":
        return cost
    if activation in _FROM_THE_OUTPUT:
        return replace(cost, keeps_outputs=True, forward=cost.forward + output * (activation == "softmax"))
    kept = _KEPT_BY_ACTIVATIONS.get(activation, 1) * output
    return replace(cost, kept=cost.kept + kept, forward=cost.forward + output, backward=cost.backward + output)


def _recurrent(operation: Operation) -> LayerCost:
    """Each gate of each time step is kept, whether or not the layer returns its sequence."""
    layer, sequence, output = unwrapped(operation.layer), operation.inputs[0], operation.outputs[0]
    directions = 2 if is_a(operation.layer, "Bidirectional") else 1
    length = sequence.shape[0] or 1
    returns_sequence = bool(attribute(layer, "return_sequences"))
    states = output.size * (1 if returns_sequence else length)
    cells = [part for part in all_layers(layer) if kind_of(part).endswith("Cell") and width_of(part)]
    if cells and len(sequence.shape) == 2:  # a convolutional one has a picture for a state
        states = directions * length * sum(width_of(cell) or 0 for cell in cells) * output.item_bytes * output.repeats
    kinds = " ".join(map(kind_of, [layer, *cells]))
    family = next((family for family in _KEPT_FOR_A_TIME_STEP if family in kinds), "GRU")
    return LayerCost(
        kept=_KEPT_FOR_A_TIME_STEP[family] * states + directions * sequence.size,
        forward=2 * directions * sequence.size + states + 16 * states / length,
        backward=sequence.size + states * returns_sequence,
    )


def _attention(operation: Operation) -> LayerCost:
    """Each head scores each pair of positions."""
    layer, query, value = operation.layer, operation.inputs[0], operation.inputs[:2][-1]
    width = operation.outputs[0].item_bytes * query.repeats
    queries, values = (math.prod(length or 1 for length in tensor.shape[:-1]) for tensor in (query, value))
    heads = _setting(layer, "_num_heads", "num_query_heads") or 1
    depth = _setting(layer, "_key_dim", "head_dim")
    scores = heads * queries * values * 4 * query.repeats  # the softmax is in float32
    if is_a(layer, "AdditiveAttention"):
        scores *= query.shape[-1] or 1
    projections = 2 * (queries + values) * heads * depth * width
    drops_out = bool(_setting(layer, "_dropout", "dropout"))
    return LayerCost(
        keeps_inputs=True,
        kept=projections + scores * (2 if drops_out else 1.7),
        forward=projections + scores * (2 if drops_out else 1.5),
        backward=projections + 2 * scores,
    )


def _setting(layer: Any, *names: str) -> float:
    values = (attribute(layer, name) for name in names)
    return next((value for value in values if type(value) in (int, float)), 0)
