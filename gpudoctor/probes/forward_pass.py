"""The tensors that a Keras model makes of one example, on any back end. No layer is called."""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from gpudoctor.core.objects import LIBRARIES, attribute, is_a, package_of
from gpudoctor.parse.phrase import Shape
from gpudoctor.probes.allocator import item_bytes
from gpudoctor.probes.layers import all_layers, children, input_shapes
from gpudoctor.probes.shapes import fits, shape_of

ATTENTION = ("MultiHeadAttention", "GroupedQueryAttention", "BaseDenseAttention", "Attention")
_READ_AS_ONE = ("RNN", "Bidirectional", "TextVectorization", *ATTENTION)
_VIEWS = ("Reshape", "Flatten", "Identity", "ExpandDims", "Squeeze")
_MOST_STEPS = 20_000


@dataclass(frozen=True, eq=False)
class Tensor:
    shape: Shape  # without the batch
    item_bytes: int
    repeats: int = 1  # the time steps of any `TimeDistributed` around it
    view_of: Tensor | None = None

    @property
    def size(self) -> int:
        return self.repeats * self.item_bytes * math.prod(length or 1 for length in self.shape)

    @property
    def buffer(self) -> Tensor:
        return self.view_of.buffer if self.view_of else self


@dataclass(frozen=True, eq=False)
class Operation:
    """One call of a layer. A layer that is shared has several."""

    layer: Any
    inputs: list[Tensor]
    outputs: list[Tensor]


@dataclass
class ForwardPass:
    inputs: list[Tensor]
    operations: list[Operation] = field(default_factory=list)
    outputs: list[Tensor] = field(default_factory=list)
    hides_code: bool = False  # a `call` of the user's may do more than its layers show

    @property
    def is_sized(self) -> bool:
        tensors = [tensor for operation in self.operations for tensor in operation.outputs]
        return bool(tensors) and all(None not in tensor.shape for tensor in tensors)


def forward_pass(model: Any, data_shapes: Sequence[Shape] = (), open_length: int | None = None) -> ForwardPass:
    """The data's shapes, and failing those `open_length`, stand for the axes that the model leaves open."""
    declared = [shape[1:] for shape in input_shapes(model)] or [shape[1:] for shape in data_shapes]
    inputs = []
    for shape in declared:
        of_the_data = next((batch[1:] for batch in data_shapes if fits(batch[1:], shape)), shape)
        inputs.append(Tensor(tuple(length or open_length for length in _filled(shape, of_the_data)), 4))
    forward = ForwardPass(inputs)
    forward.outputs = _Reader(forward).read(model, inputs, [])
    return forward


class _Reader:
    def __init__(self, forward: ForwardPass) -> None:
        self._forward = forward

    def read(self, layer: Any, inputs: list[Tensor], recorded: list[Shape]) -> list[Tensor]:
        """`recorded` are the shapes that Keras has noted for the outputs of this call, if any."""
        if len(self._forward.operations) > _MOST_STEPS:
            return inputs
        if graph := _graph_of(layer):
            return self._read_graph(graph, inputs)
        if is_a(layer, "TimeDistributed") and inputs and inputs[0].shape:
            return self._read_each_time_step(layer, inputs[0])
        if is_a(layer, "Layer") and children(layer) and not is_a(layer, *_READ_AS_ONE):
            return self._read_parts(layer, inputs, recorded)
        return self._add(layer, inputs, _output_shapes(layer, inputs, recorded))

    def _read_graph(self, graph: Any, inputs: list[Tensor]) -> list[Tensor]:
        known: dict[int, Tensor] = {}
        for position, symbol in enumerate(attribute(graph, "inputs")):
            declared = _example_shape(symbol)
            fitting = (tensor for tensor in [*inputs[position:], *inputs] if fits(tensor.shape, declared))
            known[id(symbol)] = next(fitting, None) or Tensor(declared, 4)
        by_depth = vars(graph)["_nodes_by_depth"]
        for node in (node for depth in sorted(by_depth, reverse=True) for node in by_depth[depth]):
            if attribute(node, "is_input"):
                continue
            layer = vars(node).get("operation", vars(node).get("layer"))
            reads = attribute(node, "keras_inputs") or attribute(node, "input_tensors")  # in Keras 2, and in Keras 3
            symbols = _flat(attribute(node, "outputs"))
            arguments = [known[id(symbol)] for symbol in reads if id(symbol) in known]
            outputs = self.read(layer, arguments, [_example_shape(symbol) for symbol in symbols])
            known.update(zip(map(id, symbols), outputs, strict=False))
        return [known[id(symbol)] for symbol in attribute(graph, "outputs") if id(symbol) in known]

    def _read_each_time_step(self, layer: Any, whole: Tensor) -> list[Tensor]:
        length = whole.shape[0]
        frame = Tensor(whole.shape[1:], whole.item_bytes, whole.repeats * (length or 1), view_of=whole)
        outputs = self.read(attribute(layer, "layer"), [frame], [])
        return [Tensor((length, *step.shape), step.item_bytes, whole.repeats, view_of=step) for step in outputs]

    def _read_parts(self, layer: Any, inputs: list[Tensor], recorded: list[Shape]) -> list[Tensor]:
        """Without a graph, each part is taken to run once, on the shapes for which it was built."""
        self._forward.hides_code |= not is_a(layer, "Sequential")
        latest = inputs
        for part in children(layer):
            arguments = [self._source(layer, shape, [*latest, *inputs]) for shape in _built_for(part)]
            latest = self.read(part, arguments or latest[:1], [])
        if not recorded:
            return latest
        return [self._source(layer, shape, [*latest, *inputs]) for shape in recorded]

    def _source(self, layer: Any, shape: Shape, at_hand: list[Tensor]) -> Tensor:
        """The tensor at hand that has this shape, or else one that the layer's own code has made."""
        fitting = next((tensor for tensor in at_hand if fits(tensor.shape, shape)), None)
        return fitting or self._add(layer, at_hand[:1], [_filled(shape, at_hand[0].shape if at_hand else ())])[0]

    def _add(self, layer: Any, inputs: list[Tensor], shapes: list[Shape]) -> list[Tensor]:
        first = inputs[0] if inputs else Tensor((), 4)
        if is_a(layer, *_VIEWS) and inputs:
            return [Tensor(shape, first.item_bytes, first.repeats, view_of=first) for shape in shapes]
        dtype = attribute(layer, "compute_dtype")
        width = item_bytes(dtype) if type(dtype) is str and "float" in dtype else first.item_bytes
        outputs = [Tensor(shape, width, first.repeats) for shape in shapes]
        self._forward.operations.append(Operation(layer, inputs, outputs))
        return outputs


def _graph_of(layer: Any) -> Any:
    graph = vars(layer).get("_functional") if "_functional" in vars(layer) else layer
    return graph if graph is not None and vars(graph).get("_nodes_by_depth") else None


def _built_for(layer: Any) -> list[Shape]:
    own = vars(layer)
    noted = list(dict(own.get("_build_shapes_dict") or {}).values()) or [own.get("_build_input_shape")]
    shapes = [shape[1:] for entry in noted for shape in _shapes_in(entry)]
    return shapes or ([shape[1:] for shape in input_shapes(layer)] if is_a(layer, "Model") else [])


def _shapes_in(entry: Any) -> list[Shape]:
    if is_a(entry, "TensorShape"):
        return [tuple(entry.as_list())] if entry.rank else []
    if not is_a(entry, "tuple", "list") or not entry:
        return []
    if all(length is None or type(length) is int for length in entry):
        return [tuple(entry)]
    return [shape for part in entry for shape in _shapes_in(part)]


def _output_shapes(layer: Any, inputs: list[Tensor], recorded: list[Shape]) -> list[Shape]:
    if not inputs or (recorded and all(None not in shape for shape in recorded)):
        return recorded
    first = inputs[0].shape
    computed = _computed_shapes(layer, inputs)
    if not recorded:
        return computed or [first]
    hints = computed if len(computed) == len(recorded) else [first] * len(recorded)
    return [_filled(shape, hint) for shape, hint in zip(recorded, hints, strict=True)]


def _computed_shapes(layer: Any, inputs: list[Tensor]) -> list[Shape]:
    """By Keras' own arithmetic. The base class and `Lambda` would find the answer by running the layer."""
    owner = next((base for base in type(layer).__mro__ if "compute_output_shape" in vars(base)), None)
    if owner is None or owner.__name__ in ("Layer", "Lambda") or not is_a(layer, "Layer") or is_a(layer, *ATTENTION):
        return []
    if any(package_of(type(part)) not in LIBRARIES for part in [layer, *all_layers(layer)]):
        return []
    shapes = [(1, *tensor.shape) for tensor in inputs]
    with suppress(Exception):  # a part of a layer without a graph may have been given another part's input
        computed = owner.compute_output_shape(layer, shapes if is_a(layer, "Merge", "_Merge") else shapes[0])  # type: ignore[attr-defined]
        return [shape[1:] for shape in _shapes_in(computed)]
    return []


def _filled(shape: Shape, like: Shape) -> Shape:
    """With its open axes as long as those of another."""
    return tuple(length or (like[axis] if axis < len(like) else None) for axis, length in enumerate(shape))


def _example_shape(symbol: Any) -> Shape:
    return (shape_of(symbol) or ())[1:]


def _flat(symbols: Any) -> list[Any]:
    if is_a(symbols, "dict"):
        return _flat([symbols[key] for key in sorted(symbols)])
    return [symbol for part in symbols for symbol in _flat(part)] if is_a(symbols, "list", "tuple") else [symbols]
