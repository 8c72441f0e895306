"""A parser for one record that is mapped over something else: batches of records, or the names of files."""

from __future__ import annotations

import ast
from typing import TYPE_CHECKING

from gpudoctor.causes.cause import Finding
from gpudoctor.causes.data.shared.wrapping import wrap_each
from gpudoctor.scene.data_files import pipelines, source_strings
from gpudoctor.scene.record_files import stored_compressions
from gpudoctor.source.cuts import without_step

if TYPE_CHECKING:
    from gpudoctor.core.diagnosis import Fix
    from gpudoctor.repair.code import Code
    from gpudoctor.scene.scene import Scene
    from gpudoctor.source.site import Site

# These do to a batch just what they do to each of its records.
_FIT_BATCHES = frozenset(
    {"parse_single_example", "FixedLenFeature", "FixedLenSequenceFeature", "VarLenFeature", "to_dense"}
    | {"cast", "one_hot", "to_number", "pop", "get", "items", "dict"}
)


def examine_batched_records(code: Code) -> Finding | None:
    parser = code.failing_call("parse_single_example")
    if parser is None:
        return None
    mapping = code.failing_call("map")
    batches = code.upstream(mapping.receiver, "batch") if mapping and mapping.receiver else []
    can_move_the_batch = mapping and len(batches) == 1 and batches[0].function == mapping.function
    if mapping and can_move_the_batch and _needs_single_records(code, mapping, parser):
        fix = _batch_afterwards(code, batches[0], mapping)
    else:
        change = parser.rename_callee("parse_example")
        fix = code.fix("Parse each batch with `parse_example`, and run again", change, grade="exact")
    evidence = [f"`batch` comes before `map`, in cell [{batch.statement.cell.number}]." for batch in batches[:1]]
    headline = "`parse_single_example` takes one record, but is given a batch of them"
    return Finding(headline, evidence, [fix], set_in=(batches[0] if batches else parser).location)


def _needs_single_records(code: Code, mapping: Site, parser: Site) -> bool:
    """Whether the mapped function makes a call that may not work on a batch."""
    function = mapping.argument("map_func", 0)
    parts = code.upstream(function) if function else []
    callees = {part.callee for part in parts if isinstance(part.node, ast.Call) and not code.definition(part.func)}
    return bool(callees - _FIT_BATCHES) and not _expects_batches(code, parser)


def find_unopened(scene: Scene) -> Finding | None:
    """The parser is mapped over the files' names, with no `TFRecordDataset` to open them."""
    code = scene.code
    columns = [column for dataset in pipelines(scene) for column in source_strings(dataset)]
    if len(columns) != 1 or not columns[0][0].isprintable():
        return None
    first = columns[0][0]
    if (compression := stored_compressions(scene, [first]).get(first)) is None:
        return None
    reader = f"{code.spell('tensorflow')}.data.TFRecordDataset("
    sources = code.calls("list_files", "from_tensor_slices")
    changes = wrap_each(sources, reader, f", {compression!r})" if compression else ")")
    return Finding(
        "The parser is given the names of the TFRecord files, not their records",
        [f"No `TFRecordDataset` opens `{first}`."],
        [code.fix("Open the files and run again", changes, grade="exact")],
        set_in=sources[0].location if sources else None,
    )


def _expects_batches(code: Code, parser: Site) -> bool:
    """As `reshape(x, [-1, 28, 28])` and `map_fn` do."""
    body = parser.function or parser
    shapes = [code.value(call.argument("shape", 1)) for call in body.calls("reshape")]
    leads_with_any = any(type(shape) in (list, tuple) and len(shape) > 2 and shape[0] == -1 for shape in shapes)
    return leads_with_any or bool(body.calls("map_fn", "vectorized_map"))


def _batch_afterwards(code: Code, batch: Site, mapping: Site) -> Fix | None:
    if batch.receiver is None:
        return None
    step = batch.text[batch.text.index(".batch", len(batch.receiver.text)) :]
    return code.fix(
        "Parse each record first, then batch, and run again",
        without_step(batch),
        mapping.wrap("", step),
    )
