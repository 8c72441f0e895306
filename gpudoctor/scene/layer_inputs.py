"""Which columns of the data reach a layer inside the model unchanged."""

from __future__ import annotations

import ast
import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from gpudoctor.core.objects import attribute, is_a, members_of
from gpudoctor.probes.data import Column, columns, inputs_and_labels
from gpudoctor.probes.layers import all_layers, children, name_of
from gpudoctor.scene.methods import own_method
from gpudoctor.scene.splits import splits_of
from gpudoctor.source.site import Site

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

SplitInputs = list[list[Column]]  # the input columns of each split
_KEEP_THE_VALUES = ("InputLayer", "Flatten", "Reshape", "Identity", "Cast")


@dataclass(frozen=True, eq=False)
class _Use:
    """The place in a `call` of the user's that hands something to a layer."""

    argument: Site  # such as `inputs[:, 0]`
    parameter: str  # the first of that `call`, such as `inputs`
    inputs: SplitInputs  # what that parameter holds


def split_inputs(scene: Scene) -> SplitInputs:
    """The input columns of the training data, then those of the validation data.

    Outside Keras' own loop, all the data that the failed code uses counts as one split.
    """
    if not scene.call:
        return [_involved_columns(scene)]
    inputs = []
    for split in splits_of(scene):
        readable = [column for column in split.inputs if column.value is not None]
        inputs.append(readable or _arrays_inside(split.x, split.name))
    return list(filter(None, inputs))


def columns_reaching(scene: Scene, layer: Any, inputs: SplitInputs) -> list[Column]:
    """For each split, the column that reaches the layer. Empty unless that is known for every split."""
    if layer is None:
        return []
    position = _input_reaching(scene.model, layer)
    if position is not None and inputs and all(position < len(split) for split in inputs):
        return [_column_for_input(scene.model, split, position) for split in inputs]
    use = _use_of(scene, layer, inputs)
    picked = [_column_in(scene, use, split) for split in use.inputs] if use else []
    return list(filter(None, picked)) if all(picked) else []


def sequences_counted_for(scene: Scene, layer: Any, inputs: SplitInputs) -> list[Column]:
    """The sequences along which the layer is given positions, as in `arange(shape(x)[-1])`."""
    use = _use_of(scene, layer, inputs)
    if use is None:
        return []
    counting = scene.code.origin(use.argument)
    if counting.callee not in ("range", "arange") or any(len(split) != 1 for split in use.inputs):
        return []
    limit = counting.argument("limit", 1) or counting.argument("stop") or counting.argument("start", 0)
    length = rf"(?:[\w.]*shape\({use.parameter}\)|{use.parameter}\.shape)\[-?1\]"
    if not limit or not re.fullmatch(length, scene.code.origin(limit).text):
        return []
    return [column for [column] in use.inputs if len(column.shape or ()) == 2]


def _involved_columns(scene: Scene) -> list[Column]:
    """Pipelines, then arrays from the longest down, so that the whole data comes before one batch of it."""
    piped = []
    for name, dataset in scene.involved("DatasetV2"):
        piped += inputs_and_labels(dataset, None, name)[0]
    arrays = [column for name, value in scene.involved_data("ndarray", "Series") for column in columns(value, name)]
    return piped + sorted(arrays, key=_rows, reverse=True)


def _rows(column: Column) -> int:
    return (column.shape[0] or 0) if column.shape else 0


def _arrays_inside(batches: Any, name: str) -> list[Column]:
    """The arrays of a PyDataset or Sequence, whose own methods we may not run."""
    members = vars(batches) if is_a(batches, "PyDataset", "Sequence") else {}
    arrays = {key: value for key, value in members.items() if is_a(value, "ndarray")}
    return [column for key, array in arrays.items() for column in columns(array, f"{name}.{key}")]


def _input_reaching(model: Any, layer: Any) -> int | None:
    """The position of the model's input that reaches the layer, by the model's graph."""
    if is_a(model, "Sequential"):
        first = next((child for child in children(model) if not is_a(child, *_KEEP_THE_VALUES)), None)
        return 0 if first is layer else None
    tensor = attribute(layer, "input")
    while (history := attribute(tensor, "_keras_history")) and is_a(history[0], *_KEEP_THE_VALUES):
        if is_a(history[0], "InputLayer"):
            declared = attribute(model, "inputs") or []
            return next((position for position, symbol in enumerate(declared) if symbol is tensor), None)
        tensor = attribute(history[0], "input")
    return None


def _column_for_input(model: Any, split: list[Column], position: int) -> Column:
    """By the input's name if the data is a dict, else by its position."""
    declared = attribute(model, "inputs") or []
    key = f"[{name_of(declared[position])!r}]" if position < len(declared) else None
    return next((column for column in split if key and column.name.endswith(key)), split[position])


def _use_of(scene: Scene, layer: Any, inputs: SplitInputs) -> _Use | None:
    """The one call of the layer in the `call` of the user's model or layer that holds it."""
    if layer is None or scene.model is None:
        return None
    for holder in [scene.model, *all_layers(scene.model)]:
        member = next((name for name, value in members_of(holder).items() if value is layer), None)
        if not member:
            continue
        method = own_method(scene.code, holder, "call")
        if not method or not method.parameters:
            continue
        calls = [call for call in method.calls(member) if call.positional]
        if len(calls) == 1:
            return _Use(calls[0].positional[0], method.parameters[0], _inputs_of(scene, holder, inputs))
    return None


def _inputs_of(scene: Scene, holder: Any, model_inputs: SplitInputs) -> SplitInputs:
    if holder is scene.model:
        return model_inputs
    return [[column] for column in columns_reaching(scene, holder, model_inputs)]


def _column_in(scene: Scene, use: _Use, split: list[Column]) -> Column | None:
    """The column that the use's argument stands for: the parameter itself, or a part that is taken from it."""
    argument = use.argument
    for names in _unpackings(use):
        if argument.name in names and len(names) == len(split):
            return split[names.index(argument.name)]
    origin = argument if argument.name == use.parameter else scene.code.origin(argument)
    if origin.holder.name != use.parameter:
        return None
    if isinstance(origin.node, ast.Subscript):
        return _column_at(split, scene.code.value(origin.at(origin.node.slice)))
    return split[0] if len(split) == 1 and origin.name else None


def _unpackings(use: _Use) -> list[list[str | None]]:
    """The names on the left of each `users, items = inputs`."""
    targets: list[Site] = []
    for statement in (use.argument.function or use.argument).walk(ast.Assign):
        if isinstance(statement.node, ast.Assign) and statement.at(statement.node.value).name == use.parameter:
            targets += map(statement.at, statement.node.targets)
    return [[item.name for item in target.items] for target in targets]


def _column_at(split: list[Column], key: Any) -> Column | None:
    """For `inputs[0]`, `inputs["user"]` and `inputs[:, 0]`."""
    if type(key) in (int, str):
        return next((column for column in split if column.name.endswith(f"[{key!r}]")), None)
    takes_one_column = type(key) is tuple and len(key) == 2 and key[0] == slice(None) and type(key[1]) is int
    return _column_of_matrix(split[0], key[1]) if takes_one_column and len(split) == 1 else None


def _column_of_matrix(matrix: Column, position: int) -> Column | None:
    whole = matrix.value
    if not is_a(whole, "ndarray", "DataFrame") or whole.ndim != 2 or position >= whole.shape[1]:
        return None
    part = whole.iloc[:, position] if is_a(whole, "DataFrame") else whole[:, position]
    return next(iter(columns(part, f"{matrix.name}[:, {position}]")), None)
