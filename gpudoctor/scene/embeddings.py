"""A table of embeddings, and the ids that reach it."""

from __future__ import annotations

import ast
import re
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from gpudoctor.core.objects import attribute, distinct, is_a, members_of
from gpudoctor.probes.data import Column, Values, columns, inputs_and_labels, values_of
from gpudoctor.probes.layers import all_layers, children, layer_at, name_of
from gpudoctor.scene.layer_sites import site_of_layer
from gpudoctor.scene.splits import splits_of
from gpudoctor.source.site import Site

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

_KEEP_IDS = ("InputLayer", "Flatten", "Reshape", "Identity", "Cast")


@dataclass(frozen=True)
class Ids:
    name: str  # of the data that holds them
    values: Values
    rows: int  # the table's
    size_expression: str = ""  # code for the number of rows needed
    are_positions: bool = False
    leaf: int | None = None

    @property
    def rows_needed(self) -> int:
        return int(self.values.highest) + 1

    @property
    def in_pipeline(self) -> bool:
        return self.leaf is not None


@dataclass(frozen=True, eq=False)
class Table:
    """An Embedding layer, or a variable that the user's own code looks ids up in."""

    title: str
    rows: int
    layer: Any
    made: Site | None  # the call that makes it
    size: Site | None  # the number of rows in that call


@dataclass(frozen=True, eq=False)
class _Use:
    """A `call` that hands something to a layer, such as `inputs[:, 0]`."""

    given: Site
    parameter: str
    groups: list[list[Column]]  # what that parameter holds, for each split


def embedding_table(scene: Scene, layer: Any) -> Table:
    made = site_of_layer(scene.code, layer, all_layers(*scene.models) or [layer])
    members = members_of(scene.model).items()
    own_name = next((f"`self.{name}`" for name, held in members if held is layer and name[0] != "_"), None)
    title = f"Embedding {own_name}" if own_name else f'Embedding "{name_of(layer)}"'
    return Table(title, layer.input_dim, layer, made, made and made.argument("input_dim", 0))


def failing_table(scene: Scene, rows: int) -> Table | None:
    layers = all_layers(*scene.models) + [layer for _, layer in scene.involved("Embedding")]
    if lookup := scene.code.failing_call("embedding_lookup", "gather", "take"):
        return _own_table(scene, lookup, rows, layer_at(scene.report.node, layers))
    alike = distinct(layer for layer in layers if is_a(layer, "Embedding") and layer.input_dim == rows)
    running = next((caller for caller in scene.locals_named("self") if any(caller is layer for layer in alike)), None)
    layer = running or layer_at(scene.report.node, alike) or (alike[0] if len(alike) == 1 else None)
    return embedding_table(scene, layer) if layer else None


def _own_table(scene: Scene, lookup: Site, rows: int, layer: Any) -> Table | None:
    code, table = scene.code, lookup.argument("params", 0)
    if table is None:
        return None
    made = code.origin(table)
    is_learnt = made.callee in ("add_weight", "Variable")  # other tensors are data, which cannot just be made longer
    shapes = [site for site in code.upstream(made) if isinstance(site.node, ast.Tuple | ast.List)] if is_learnt else []
    sizes = (first for shape in shapes for first in shape.items[:1])
    size = next((size for size in sizes if code.value(code.origin(size), rows) == rows), None)
    return Table(f"`{table.text}`", rows, layer, made, size)


def ids_for(scene: Scene, table: Table, reported: int | None) -> Ids | None:
    """The data whose ids do not fit the table. Without a reported id, only data that is seen to feed it counts."""
    groups = _data(scene)
    if fed := _fed_to(scene, table.layer, groups):
        candidates = [fed]
    elif sequences := _counted_for(scene, table.layer, groups):
        return _past_the_positions(table, sequences)
    elif reported is None:
        return None
    elif positions := _positions(scene, table, groups, reported):
        return positions
    else:
        candidates = [list(same) for same in zip(*groups, strict=False)]
    for same_input in candidates:
        ids = _read(scene, table, same_input)
        if ids and (ids.values.outside or ids.values.not_finite) and _could_hold(ids.values, reported):
            return ids
    return _vocabulary(scene, table) if reported is not None else None


def are_ids_seen(scene: Scene, table: Table) -> bool:
    groups = _data(scene)
    return bool(_fed_to(scene, table.layer, groups) or _counted_for(scene, table.layer, groups))


def _fed_to(scene: Scene, layer: Any, groups: list[list[Column]]) -> list[Column]:
    """For each split, the column that reaches a layer unchanged."""
    if layer is None:
        return []
    position = _input_feeding(scene.model, layer)
    if position is not None and groups and all(position < len(group) for group in groups):
        return [_by_position(scene.model, group, position) for group in groups]
    use = _use_of(scene, layer, groups)
    picked = [_pick(scene, use.given, use.parameter, group) for group in use.groups] if use else []
    return list(filter(None, picked)) if all(picked) else []


def _counted_for(scene: Scene, layer: Any, groups: list[list[Column]]) -> list[Column]:
    """The sequences along which a layer is given `arange(shape(x)[-1])`."""
    code, use = scene.code, _use_of(scene, layer, groups)
    counting = code.origin(use.given) if use else None
    if not use or not counting or counting.callee not in ("range", "arange") or any(len(g) != 1 for g in use.groups):
        return []
    limit = counting.argument("limit", 1) or counting.argument("stop") or counting.argument("start", 0)
    shapes = "|".join((rf"[\w.]*shape\({use.parameter}\)", rf"{use.parameter}\.shape"))
    is_the_length = limit and re.fullmatch(rf"(?:{shapes})\[-?1\]", code.origin(limit).text)
    return [group[0] for group in use.groups if len(group[0].shape or ()) == 2] if is_the_length else []


def _data(scene: Scene) -> list[list[Column]]:
    """The input columns of the training data, then those of the validation data."""
    if scene.call:
        splits = splits_of(scene)
        groups = [
            [column for column in split.inputs if column.value is not None] or _held_by(split.x, split.name)
            for split in splits
        ]
        return [group for group in groups if group]
    pipelines = [
        column for name, value in scene.involved("DatasetV2") for column in inputs_and_labels(value, None, name)[0]
    ]
    arrays = [column for name, value in scene.involved_data("ndarray", "Series") for column in columns(value, name)]
    by_size = sorted(
        arrays, key=lambda column: -((column.shape or (0,))[0] or 0)
    )  # the whole data before one batch of it
    return [pipelines + by_size]


def _held_by(batches: Any, name: str) -> list[Column]:
    """The arrays inside a PyDataset or Sequence, whose own methods we may not run."""
    own = vars(batches) if is_a(batches, "PyDataset", "Sequence") else {}
    return [
        column for key, value in own.items() if is_a(value, "ndarray") for column in columns(value, f"{name}.{key}")
    ]


def _input_feeding(model: Any, layer: Any) -> int | None:
    """Which of the model's inputs reaches the layer unchanged."""
    if is_a(model, "Sequential"):
        first = next((layer for layer in children(model) if not is_a(layer, *_KEEP_IDS)), None)
        return 0 if first is layer else None
    tensor = attribute(layer, "input")
    while (history := attribute(tensor, "_keras_history")) and is_a(history[0], *_KEEP_IDS):
        if is_a(history[0], "InputLayer"):
            return next(
                (
                    index
                    for index, other_tensor in enumerate(attribute(model, "inputs") or [])
                    if other_tensor is tensor
                ),
                None,
            )
        tensor = attribute(history[0], "input")
    return None


def _use_of(scene: Scene, layer: Any, groups: list[list[Column]]) -> _Use | None:
    """In the `call` of the user's model or layer that holds this one."""
    for holder in [scene.model, *all_layers(scene.model)] if layer is not None and scene.model is not None else ():
        member = next((name for name, held in members_of(holder).items() if held is layer), None)
        kind = scene.code.binding(type(holder).__name__) if member else None
        method = kind and kind.method("call")
        calls = [call for call in method.calls(member or "") if call.positional] if method and method.parameters else []
        if method and len(calls) == 1:
            inputs = groups if holder is scene.model else [[column] for column in _fed_to(scene, holder, groups)]
            return _Use(calls[0].positional[0], method.parameters[0], inputs)
    return None


def _pick(scene: Scene, site: Site, parameter: str, group: list[Column]) -> Column | None:
    unpacked = (
        target.items
        for statement in (site.function or site).walk(ast.Assign)
        if isinstance(statement.node, ast.Assign) and statement.at(statement.node.value).name == parameter
        for target in map(statement.at, statement.node.targets)
    )
    for names in ([part.name for part in parts] for parts in unpacked):
        if site.name in names and len(names) == len(group):
            return group[names.index(site.name)]
    origin = site if site.name == parameter else scene.code.origin(site)
    if origin.holder.name != parameter:
        return None
    if not isinstance(origin.node, ast.Subscript):
        return group[0] if len(group) == 1 and origin.name else None
    key = scene.code.value(origin.at(origin.node.slice))
    if type(key) in (int, str):
        return next((column for column in group if column.name.endswith(f"[{key!r}]")), None)
    whole: Any = group[0].value if len(group) == 1 else None
    is_a_column = type(key) is tuple and len(key) == 2 and key[0] == slice(None) and type(key[1]) is int
    if not is_a_column or not is_a(whole, "ndarray", "DataFrame") or whole.ndim != 2 or key[1] >= whole.shape[1]:
        return None
    part = whole.iloc[key] if is_a(whole, "DataFrame") else whole[key]
    return next(iter(columns(part, f"{group[0].name}[:, {key[1]}]")), None)


def _by_position(model: Any, group: list[Column], position: int) -> Column:
    inputs = attribute(model, "inputs") or []
    key = f"[{name_of(inputs[position])!r}]" if position < len(inputs) else None
    return next((column for column in group if key and column.name.endswith(key)), group[position])


def _read(scene: Scene, table: Table, same_input: list[Column]) -> Ids | None:
    read = [(column, values_of(column, scene.budget, (0, table.rows))) for column in same_input]
    known = [(column, values) for column, values in read if values]
    if not known:
        return None
    column, values = max(known, key=lambda pair: (pair[1].not_finite > 0 or pair[1].lowest < 0, pair[1].highest))
    every = [values for _, values in known]
    values = replace(
        values,
        lowest=min(values.lowest for values in every),
        total=sum(values.total for values in every),
        outside=sum(values.outside for values in every),
        complete=len(known) == len(read) and all(values.complete for values in every),
    )
    is_array = is_a(column.value, "ndarray") and is_a(scene.namespace.get(column.name), "ndarray", "Series")
    expression = f"int({column.name}.max()) + 1" if is_array else ""
    return Ids(column.name, values, table.rows, expression, leaf=column.leaf)


def _could_hold(values: Values, reported: int | None) -> bool:
    return reported is None or values.lowest <= reported <= values.highest or (reported < 0 < values.not_finite)


def _positions(scene: Scene, table: Table, groups: list[list[Column]], reported: int) -> Ids | None:
    """A table of positions is looked up with `range(length)`, so it fails exactly at its end."""
    lookups = [call.argument("inputs", 0) for site in scene.code.stack[:1] for call in site.calls()]
    if reported != table.rows or not any(
        lookup and scene.code.upstream(lookup, "range", "arange") for lookup in lookups
    ):
        return None
    return _past_the_positions(table, [column for group in groups for column in group])


def _past_the_positions(table: Table, sequences: list[Column]) -> Ids | None:
    lengths = [(column.shape[1] or 0, column) for column in sequences if column.shape and len(column.shape) > 1]
    length, column = max(lengths, key=lambda pair: pair[0], default=(0, None))
    if column is None or length <= table.rows:
        return None
    values = Values(0, length - 1, length, length - table.rows, 0, complete=True)
    expression = f"{column.name}.shape[1]" if column.leaf is None else ""
    return Ids(column.name, values, table.rows, expression, are_positions=True)


def _vocabulary(scene: Scene, table: Table) -> Ids | None:
    """Ids that a lookup layer inside the model makes."""
    lookups = [layer for layer in all_layers(*scene.models) if is_a(layer, "TextVectorization", "IndexLookup")]
    sizes = [(int(lookup.vocabulary_size()), lookup) for lookup in lookups]
    too_large = [(size, described) for size, described in sizes if size > table.rows]
    if len({size for size, _ in too_large}) != 1:
        return None
    size, lookup = too_large[0]
    name = scene.code.name_of(lookup)
    values = Values(0, size - 1, size, size - table.rows, 0, complete=True)
    return Ids(name or name_of(lookup), values, table.rows, f"{name}.vocabulary_size()" if name else "")
