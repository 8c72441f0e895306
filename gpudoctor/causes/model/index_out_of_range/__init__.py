"""An embedding or gather index is past the table."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import TYPE_CHECKING

from gpudoctor.causes.cause import LIKELY, STRONG, Cause, Finding, Match, Sign
from gpudoctor.causes.model.index_out_of_range.vocabularies import is_encoded_as_in_training, second_vocabulary
from gpudoctor.core.diagnosis import Fix, Grade
from gpudoctor.core.objects import attribute, is_a
from gpudoctor.probes import backends
from gpudoctor.probes.layers import all_layers
from gpudoctor.probes.non_finite import NAN_AS_INT
from gpudoctor.repair.code import Code
from gpudoctor.scene.embeddings import Ids, Table, embedding_table, failing_table, ids_for
from gpudoctor.source.changes import Change
from gpudoctor.source.site import Site, site_of

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

_DISTINCT = ("nunique", "unique")
_LARGER = (
    "Set `input_dim` to the largest id plus 1, and build the model again. A tokenizer needs `len(word_index) + 1`."
)
_MOST_WEIGHTS = 100_000_000


def _says(match: Match) -> str:
    index, size = match.number("index"), match.number("size")
    if index in NAN_AS_INT:
        return f"An index is {index}, which is what NaN becomes when it is cast to an integer"
    if index < 0:
        return f"An index is {index}, but the rows of a table are numbered from 0"
    if index == size:
        return (
            f"Index {index} is one past a table of {size} rows, which count from 0, and other ids may be larger still"
        )
    return f"Index {index} is past a table of {size} rows, and other ids may be larger still"


def _advises(match: Match) -> list[str]:
    index = match.number("index")
    if index in NAN_AS_INT:
        return ["Fill or remove the missing values before the ids are cast to integers."]
    if index < 0:
        return [f"Give padding and unknown values an id from 0 up, in place of {index}."]
    return [
        f"Set `input_dim` to the largest id plus 1, at least {index + 1}, and build the model again. A tokenizer "
        "needs `len(word_index) + 1`.",
        *CAUSE.remedies[1:],
    ]


def _examine(scene: Scene, match: Match) -> Finding | None:
    if "size" not in match:
        return ids_past_a_table(scene, "") if match.text.endswith("in self") and scene.model is not None else None
    table = failing_table(scene, match.number("size"))
    ids = ids_for(scene, table, match.number("index")) if table else None
    remark = f"{backends.active().title} reported only the first, {match.fields.get('index')}."
    return finding_for(scene, table, ids, remark) if table and ids else None


def ids_past_a_table(scene: Scene, remark: str) -> Finding | None:
    """Find the first embedding that is too small for its ids, with no error to name the table or the id."""
    for layer in (layer for layer in all_layers(scene.model) if is_a(layer, "Embedding")):
        table = embedding_table(scene, layer)
        if ids := ids_for(scene, table, None):
            return finding_for(scene, table, ids, remark)
    return None


def finding_for(scene: Scene, table: Table, ids: Ids, remark: str) -> Finding:
    values, has = ids.values, f"{table.title} has {table.rows} rows"
    origin = table.size and scene.code.origin(table.size)
    if values.not_finite or values.lowest < 0:
        held = "NaN" if values.not_finite else f"ids down to {int(values.lowest)}"
        evidence = f"{values.not_finite + values.outside} of {values.total} ids are not in 0 to {table.rows - 1}."
        advice = "Give missing and unknown values an id of their own. pandas' category codes use -1 for them."
        fixes = [_number_the_missing(scene, ids, origin), _show_bad_ids(scene, ids)]
        return Finding(f"{has}, but `{ids.name}` holds {held}", [evidence], fixes, remedies=[advice], probed=True)
    if ids.are_positions:
        headline = f"{has}, but the sequences in `{ids.name}` are {ids.rows_needed} long"
        evidence = f"It looks up the positions 0 to {int(values.highest)}."
    else:
        headline = f"{has}, but `{ids.name}` holds ids up to {int(values.highest)}"
        evidence = (
            f"{values.outside} of {values.total} ids are past the end, and {ids.rows_needed} rows would hold them all. "
        )
        evidence += remark
        if finding := second_vocabulary(scene, f"{headline}."):
            return finding
    return Finding(
        headline,
        [evidence, "" if values.complete else f"Only {values.total} ids could be read, so others may be larger."],
        [
            _grow_all(scene, table, ids),
            None if values.complete else _show_bad_ids(scene, ids),
        ],
        set_in=origin.location if origin else None,
        probed=True,
    )


def _grow_all(scene: Scene, failed: Table, ids: Ids) -> Fix | None:
    """Grow the failed table, and the model's others that are too small and would only fail next."""
    small = [(failed, ids), *_other_small_tables(scene, failed)]
    # Tables that share a size get the largest that any needs.
    small.sort(key=lambda pair: pair[1].rows_needed)
    sizes = {_size_to_edit(scene.code, table): (table, own) for table, own in small}
    changes = [_grow(scene.code, table, rows, own) if rows else None for rows, (table, own) in sizes.items()]
    trains = scene.call is None or scene.call.trains
    grade: Grade = "exact" if trains else "likely"
    consequences = [] if trains else ["the new rows are untrained, so results for those ids mean little"]
    if not (trains or ids.are_positions or is_encoded_as_in_training(scene)):
        grade = "guess"
        consequences.append("is right only if these ids are numbered as the training's were")
    return scene.code.fix(
        f"Size the {'table' if len(small) == 1 else 'tables'} from the data and {'train' if trains else 'run'} again",
        changes,
        consequences=consequences,
        grade="guess" if any(_is_too_large(table, own) for table, own in small) else grade,
    )


def _other_small_tables(scene: Scene, failed: Table) -> Iterator[tuple[Table, Ids]]:
    for layer in all_layers(*scene.models[:1]):
        if is_a(layer, "Embedding") and layer is not failed.layer:
            table = embedding_table(scene, layer)
            ids = ids_for(scene, table, None)
            if ids and ids.values.lowest >= 0:
                yield table, ids


def _size_to_edit(code: Code, table: Table) -> Site | None:
    """A variable that counts the distinct ids is right as a count, so only its use as a size changes."""
    if table.size is None:  # as in `Embedding(*sizes[column])`
        counts = code.upstream(table.made, "nunique") if table.made else []
        return counts[0] if len(counts) == 1 else None
    *uses, origin = code.trail(table.size)
    return uses[-1] if uses and origin.calls(*_DISTINCT) else code.origin(table.size)


def _is_too_large(table: Table, ids: Ids) -> bool:
    """Such ids need numbering, and a row for each up to the largest may fill the memory."""
    return ids.rows_needed * int(attribute(table.layer, "output_dim", 1)) > _MOST_WEIGHTS


def _grow(code: Code, table: Table, rows: Site, ids: Ids) -> Change | None:
    if not table.made or not ids.values.complete or _outgrows_its_matrix(code, table.made, rows):
        return None
    return rows.replace(_rows_needed(code, rows, ids))


def _outgrows_its_matrix(code: Code, embedding: Site, rows: Site) -> bool:
    """Whether it starts from a pretrained matrix that a change to `rows` would not resize too."""
    matrix = embedding.argument("weights") or embedding.argument("embeddings_initializer")
    if not matrix or "shape" in rows.text or isinstance(code.value(matrix), str):
        return False
    return not any(code.origin(site) == rows for site in code.upstream(matrix) if site.name)


def _rows_needed(code: Code, rows: Site, ids: Ids) -> str:
    """The code to put in place of `rows`, in terms of the data where it can be."""
    if rows.callee == "nunique" and rows.receiver and _varies(rows.receiver):
        return f"int({rows.receiver.operand}.max()) + 1"
    if counted := _counted_ids(code, rows, ids):
        return code.usable(f"int({counted.operand}.max()) + 1", rows, int(code.value(counted).max()) + 1)
    if rows.callee == "len" and code.value(rows) == ids.rows_needed - 1:
        return f"{rows.text} + 1"
    return code.usable(ids.size_expression, rows, ids.rows_needed) if ids.size_expression else str(ids.rows_needed)


def _varies(column: Site) -> bool:
    """Whether it is another column on each pass of a loop, so that no one number would do."""
    loops = [loop for around in column.ancestors() for loop in getattr(around.node, "generators", [around.node])]
    targets = (column.at(loop.target) for loop in loops if isinstance(loop, ast.For | ast.comprehension))
    bound = {part.name for target in targets for part in target.walk(ast.Name)}
    return any(part.name in bound for part in column.walk(ast.Name))


def _counted_ids(code: Code, rows: Site, ids: Ids) -> Site | None:
    """The column whose distinct values were counted. It also holds the ids of the splits that come later."""
    counts = (call for part in rows.walk() for call in code.origin(part).calls(*_DISTINCT))
    column = next((call.receiver for call in counts), None)
    held = code.value(column)
    is_numeric = is_a(held, "Series") and held.dtype.kind in "iu"
    return column if is_numeric and held.max() >= ids.values.highest else None


def _number_the_missing(scene: Scene, ids: Ids, rows: Site | None) -> Fix | None:
    """pandas codes a missing value as -1. Adding 1 gives it the first row, and merges it with nothing."""
    code, values = scene.code, ids.values
    if values.lowest != -1 or not values.complete or rows is None or scene.call is None or scene.call.method != "fit":
        return None
    data = scene.call.site_of("x") or site_of(code.unfinished[0])
    codes = [site for site in code.upstream(data) if site.attr == "codes"]
    if len(codes) != 1:
        return None
    needed = ids.rows_needed + 1
    changes = [*codes[0].wrap("(", " + 1)"), rows.replace(str(needed)) if needed > ids.rows else None]
    return code.fix("Give missing values the id 0", changes, consequences=["every other id goes up by 1"])


def _show_bad_ids(scene: Scene, ids: Ids) -> Fix | None:
    if not ids.name.isidentifier() or ids.name not in scene.namespace:
        return None
    numpy = scene.code.spell("numpy")
    if ids.in_pipeline:
        flatten = scene.code.spell("tensorflow.nest.flatten")
        code = (
            f"for number, batch in enumerate({ids.name}.take(100_000)):\n"
            f"    ids = {numpy}.asarray({flatten}(batch)[{ids.leaf}])\n"
            f"    if not ((ids >= 0) & (ids < {ids.rows})).all():\n"
            f"        print(f'batch {{number}}: ids from {{ids.min()}} to {{ids.max()}}')"
        )
        return scene.code.investigate("List the batches with bad ids", code, [f"reads `{ids.name}` once"])
    code = (
        f"bad = ~(({numpy}.asarray({ids.name}) >= 0) & ({numpy}.asarray({ids.name}) < {ids.rows}))\n"
        f"print('bad ids:', {numpy}.unique({numpy}.asarray({ids.name})[bad]))\n"
        f"print('in rows:', {numpy}.unique(bad.nonzero()[0]))"
    )
    return scene.code.investigate("List the bad ids and their rows", code)


CAUSE = Cause(
    id="model.index-out-of-range",
    summary="An embedding or gather index is past the end of its table",
    explanation="A table with N rows takes the ids 0 to N - 1. TensorFlow reports the first bad id, not the largest.",
    check="Compare the smallest and the largest id in the data with the table's `input_dim`.",
    remedies=[
        _LARGER,
        "If the ids are sparse, such as user ids, map them to 0 … N - 1 with `IntegerLookup` or `StringLookup`.",
        "Use the tokenizer that belongs to a pretrained model, and cut sequences to its maximum length.",
    ],
    signs=[
        Sign("indices… = {index:int} is not in [0, {size:int})", STRONG, _says, advice=_advises),
        Sign("Index {index:int} … is not in [0, {size:int})", STRONG, _says, advice=_advises),
        Sign("segment_ids… = {index:int} is out of range [0, {size:int})", STRONG, _says, advice=_advises),
        Sign("Bad: indices… == {index:int} out of range [0, {size:int})", STRONG, _says, advice=_advises),
        Sign(
            "indices… = {at:shape} does not index into {param |}shape {table:shape}",
            STRONG,
            "The index {at} lies outside a tensor of shape {table}",
        ),
        Sign(
            "indices… is out of bounds: need 0 <= index < {table:shape}", STRONG, "A sparse index lies outside {table}"
        ),
        Sign(
            "input_ids must be smaller than the embedding layer's input dimension",
            STRONG,
            advice="Use the tokenizer that belongs to this model. After adding tokens, call `resize_token_embeddings`.",
        ),
        Sign(
            "slice index {at:int} of dimension {axis:int} out of bounds",
            LIKELY,
            "Index {at} is past the end of axis {axis}",
        ),
        Sign("IndexError: …index out of range in self", STRONG, generic=True, advice=_LARGER),
        Sign("indices[…] = … {is not in|does not index into}", STRONG, gives_way=True),
        Sign("is not in [0, {limit:int})", LIKELY, "An index is outside a table of {limit} rows", generic=True),
        Sign("slice index … of dimension … out of bounds", LIKELY, gives_way=True),
        Sign(
            "{Embedding Lookup: index out of bounds|gather index out of bounds|Indices are not valid (out of bounds)}"
        ),
        Sign(
            "Trying to {access|modify} element … in a list with", LIKELY, "An index is past the end of a `TensorArray`"
        ),
        Sign("Tried to read from index … but array size is", LIKELY, "An index is past the end of a `TensorArray`"),
        Sign(
            "Input values must be in the range … values < num_tokens",
            STRONG,
            "A category is negative or not below `num_tokens`",
            advice="Set `num_tokens` to the largest category plus 1.",
        ),
        Sign(
            "InvalidArgumentError: Graph execution error: Detected at node {scope}/{embedding_lookup|GatherV2}",
            LIKELY,
            when=lambda match: "embedding" in match.text and match.report.is_cut_off,
            gives_way=True,
        ),
    ],
    examine=_examine,
)
