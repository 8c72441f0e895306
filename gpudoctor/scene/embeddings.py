"""A table of embeddings, and the ids that reach it."""

from __future__ import annotations

import ast
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from gpudoctor.core.objects import distinct, is_a, members_of
from gpudoctor.probes.data import Column, Values, values_of
from gpudoctor.probes.layers import all_layers, layer_at, name_of
from gpudoctor.scene.layer_inputs import SplitInputs, columns_reaching, sequences_counted_for, split_inputs
from gpudoctor.scene.layer_sites import site_of_layer
from gpudoctor.source.site import Site

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene


@dataclass(frozen=True)
class Ids:
    name: str  # of the data that holds them
    values: Values
    rows: int  # the table's
    size_expression: str = ""  # code for the number of rows needed
    are_positions: bool = False
    leaf: int | None = None  # which component of a pipeline's elements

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


def embedding_table(scene: Scene, layer: Any) -> Table:
    made = site_of_layer(scene.code, layer, all_layers(*scene.models) or [layer])
    members = members_of(scene.model).items()
    own_name = next((f"`self.{name}`" for name, held in members if held is layer and name[0] != "_"), None)
    title = f"Embedding {own_name}" if own_name else f'Embedding "{name_of(layer)}"'
    return Table(title, layer.input_dim, layer, made, made and made.argument("input_dim", 0))


def failing_table(scene: Scene, rows: int) -> Table | None:
    """The table of this many rows in which the lookup failed."""
    layers = all_layers(*scene.models) + [layer for _, layer in scene.involved("Embedding")]
    if lookup := scene.code.failing_call("embedding_lookup", "gather", "take"):
        return _own_table(scene, lookup, rows, layer_at(scene.report.node, layers))
    alike = distinct(layer for layer in layers if is_a(layer, "Embedding") and layer.input_dim == rows)
    layer = _failed_among(scene, alike)
    return embedding_table(scene, layer) if layer else None


def _failed_among(scene: Scene, layers: list[Any]) -> Any:
    """The layer that was running, or that the error's node names, or else the only one."""
    running = next((caller for caller in scene.locals_named("self") if any(caller is layer for layer in layers)), None)
    return running or layer_at(scene.report.node, layers) or (layers[0] if len(layers) == 1 else None)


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
    inputs = split_inputs(scene)
    if reaching := columns_reaching(scene, table.layer, inputs):
        candidates = [reaching]
    elif sequences := sequences_counted_for(scene, table.layer, inputs):
        return _past_the_positions(table, sequences)
    elif reported is None:
        return None
    elif positions := _positions(scene, table, inputs, reported):
        return positions
    else:
        candidates = [list(same_input) for same_input in zip(*inputs, strict=False)]
    for same_input in candidates:
        ids = _read_ids(scene, table, same_input)
        if ids and _is_at_fault(ids.values, reported):
            return ids
    return _vocabulary(scene, table) if reported is not None else None


def are_ids_seen(scene: Scene, table: Table) -> bool:
    """Whether it is known which data the table is looked up with."""
    inputs = split_inputs(scene)
    return bool(columns_reaching(scene, table.layer, inputs) or sequences_counted_for(scene, table.layer, inputs))


def _read_ids(scene: Scene, table: Table, same_input: list[Column]) -> Ids | None:
    """The ids of one input over all splits, under the name of the split that has the worst."""
    scanned = [(column, values_of(column, scene.budget, (0, table.rows))) for column in same_input]
    readable = [(column, values) for column, values in scanned if values]
    if not readable:
        return None
    column, worst = max(readable, key=lambda pair: _badness(pair[1]))
    by_split = [values for _, values in readable]
    overall = replace(
        worst,
        lowest=min(values.lowest for values in by_split),
        total=sum(values.total for values in by_split),
        outside=sum(values.outside for values in by_split),
        complete=len(readable) == len(scanned) and all(values.complete for values in by_split),
    )
    is_array = is_a(column.value, "ndarray") and is_a(scene.namespace.get(column.name), "ndarray", "Series")
    expression = f"int({column.name}.max()) + 1" if is_array else ""
    return Ids(column.name, overall, table.rows, expression, leaf=column.leaf)


def _badness(values: Values) -> tuple[bool, float]:
    """NaN and negative ids come first, as no larger table would mend them."""
    return values.not_finite > 0 or values.lowest < 0, values.highest


def _is_at_fault(values: Values, reported: int | None) -> bool:
    """Whether some of the ids do not fit, and the reported one may be among them."""
    if not (values.outside or values.not_finite):
        return False
    if reported is None or values.lowest <= reported <= values.highest:
        return True
    return reported < 0 and values.not_finite > 0  # a cast makes a negative number of NaN


def _positions(scene: Scene, table: Table, inputs: SplitInputs, reported: int) -> Ids | None:
    """A table of positions is looked up with `range(length)`, so it fails exactly at its end."""
    if reported != table.rows:
        return None
    arguments = (call.argument("inputs", 0) for site in scene.code.stack[:1] for call in site.calls())
    if not any(argument and scene.code.upstream(argument, "range", "arange") for argument in arguments):
        return None
    return _past_the_positions(table, [column for split in inputs for column in split])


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
    too_large = [(size, lookup) for size, lookup in sizes if size > table.rows]
    if len({size for size, _ in too_large}) != 1:
        return None
    size, lookup = too_large[0]
    name = scene.code.name_of(lookup)
    values = Values(0, size - 1, size, size - table.rows, 0, complete=True)
    return Ids(name or name_of(lookup), values, table.rows, f"{name}.vocabulary_size()" if name else "")
