"""Change the user's code so that it leaves some files out, each together with its label."""

from __future__ import annotations

import ast
import os
import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from gpudoctor.causes.data.shared.file_fixes import first_argument, skip_errors, with_preamble
from gpudoctor.core.objects import is_a, package_of
from gpudoctor.core.wording import names
from gpudoctor.edits.literals import literal
from gpudoctor.probes.pipeline import source_arrays, stages
from gpudoctor.scene.batch_sources import batch_sources
from gpudoctor.scene.data_files import TABLES, paths_at, pipelines, source_strings, string_columns, strings_in
from gpudoctor.scene.python_reads import python_reads
from gpudoctor.scene.table_rows import naming_columns, spellings
from gpudoctor.source.changes import Change, Insert
from gpudoctor.source.usage import callee_of

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene
    from gpudoctor.source.statement import Statement

_NOT_ROWS = re.compile(r"class(?:es|_?names?|_?weights?)|categories|columns|vocab", re.I)
_ROWS = re.compile(r"label|target|(?:^|_)(?:ids?|y)(?:$|_)", re.I)
_LOOPS = ast.For | ast.While | ast.ListComp | ast.GeneratorExp
_TOO_MANY_FOR_CHANCE = 30
_MASK = '''\
def {helper}({given}):
    """The same rows, less those whose file is in {name}."""
    keep = {tf}.reduce_all({tf}.convert_to_tensor({paths})[:, None] != {tf}.constant({name}, {tf}.string), axis=1)
    return {kept}'''


@dataclass(frozen=True)
class Unwanted:
    name: str  # of the list in the fix
    paths: list[str]  # those that the probe found
    among: list[str]  # every file that is read
    is_defined: bool = False  # the fix works the list out itself, so it may hold more of `among`

    def spelled_as(self, columns: list[list[str]]) -> list[str] | None:
        """The paths as these columns give them, maybe without folder or extension. None if that is ambiguous."""
        if self.is_defined:
            return self.paths if any(column[0] in self.among for column in columns) else None
        spelt = {spelling: path for path in self.paths for spelling in spellings(path)}
        found = [(value, spelt[value]) for column in columns for value in column if value in spelt]
        exact = [pair for pair in found if pair[0] == pair[1]]
        values = {value for value, _ in exact or found}
        clash = not exact and any(values & spellings(path) for path in set(self.among) - set(self.paths))
        return sorted(values) if values and not clash else None

    def defined(self, values: list[str]) -> str:
        return "" if self.is_defined else f"{self.name} = {literal(values)}\n"


def leave_out(scene: Scene, unwanted: Unwanted) -> tuple[list[Change], list[str]]:
    """The changes, and any consequence beyond the loss of those files."""
    kinds = {stage.kind for dataset in pipelines(scene) for stage in stages(dataset)}
    if "zip" in kinds:  # the labels come another way, so they can only be dropped once they are paired
        return skip_failing_elements(scene), []
    trains = scene.call is not None and scene.call.method != "predict"
    has_labels = scene.call is None and any(type(source_arrays(pipeline)) is tuple for pipeline in pipelines(scene))
    if (
        (trains or has_labels)
        and not _predicts_for_them(scene, unwanted)
        and (changes := _mask_the_source(scene, unwanted))
    ):
        return changes, []
    changes, filtered = _drop_rows(scene, unwanted)  # results must still line up with the user's ids
    if changes:
        return changes, [f"removes those rows from {names(filtered)}"]
    changes = _mask_the_source(scene, unwanted) or _filter_listing(scene, unwanted) or _skip_passes(scene, unwanted)
    return changes or skip_failing_elements(scene), []


def _predicts_for_them(scene: Scene, unwanted: Unwanted) -> bool:
    """Whether the rest of the cell predicts for a variable that lists those files."""
    given = filter(None, (call.argument("x", 0) for call in scene.code.calls_ahead("predict")))
    variables = {part.text for site in given for part in scene.code.upstream(site) if part.name}
    return any(_kept_rows(scene, name, unwanted) for name in variables)


def skip_failing_elements(scene: Scene) -> list[Change]:
    """`ignore_errors`, before any batching, where it costs only the elements that fail."""
    code = scene.code
    if not pipelines(scene):  # a `map` may be that of pandas
        return []
    steps = [call.receiver for call in code.calls("batch", "padded_batch")] or [*code.calls("map")[-1:]]
    for dataset in pipelines(scene):
        found = stages(dataset)
        last_read = max((at for at, stage in enumerate(found) if any("Decode" in op for op in stage.ops)), default=0)
        if any("batch" in stage.kind for stage in found[:last_read]):
            return []
    return [change for step in steps if step for change in skip_errors(step)]


def _mask_the_source(scene: Scene, unwanted: Unwanted) -> list[Change]:
    code, datasets = scene.code, pipelines(scene)
    values = unwanted.spelled_as([column for dataset in datasets for column in source_strings(dataset)])
    sources = [source_arrays(dataset) for dataset in datasets]
    sites = [first_argument(call) for call in code.calls("from_tensor_slices")]
    rows = [source if type(source) is tuple else (source,) for source in sources]
    if (
        values is None
        or not sites
        or code.calls("list_files")
        or not all(is_a(item, "ndarray") for r in rows for item in r)
    ):
        return []
    wanted = set(values or unwanted.among)
    positions = {at for row in rows for at, array in enumerate(row) if wanted.intersection(strings_in(array))}
    are_tuples = {type(source) is tuple for source in sources}
    if len(positions) != 1 or len(are_tuples) != 1:
        return []
    tf, helper = code.spell("tensorflow"), scene.code.new_name(f"without_{unwanted.name.lower()}")
    shape = {"given": "paths", "paths": "paths", "kept": f"{tf}.boolean_mask(paths, keep)"}
    if are_tuples.pop():
        kept = f"tuple({tf}.boolean_mask(column, keep) for column in columns)"
        shape = {"given": "columns", "paths": f"columns[{positions.pop()}]", "kept": kept}
    preamble = f"{unwanted.defined(values)}\n{_MASK.format(helper=helper, name=unwanted.name, tf=tf, **shape)}"
    return with_preamble(
        preamble.strip(), [change for site in sites if site for change in site.wrap(f"{helper}(", ")")]
    )


def _drop_rows(scene: Scene, unwanted: Unwanted) -> tuple[list[Change], list[str]]:
    """Filter the variable that lists the files, and each variable with as many rows, such as labels and ids."""
    history, unfinished = scene.code.history, scene.code.unfinished
    sources = ("from_tensor_slices", "flow_from_dataframe", *(type(own).__name__ for own in batch_sources(scene)))
    earlier = [
        statement
        for statement in history.leading_to(unfinished)
        if not statement.is_definition and statement not in unfinished
    ]
    users = [
        statement for statement in earlier if any(callee_of(call) in sources for call in history.reach(statement).calls)
    ]
    changes: list[Change] = []
    filtered: list[str] = []
    values: list[str] = []
    for statement in [*users, *unfinished[:1]]:
        used = sorted(name for name in history.reach(statement).names if history.binding(name, statement))
        for holder in used:
            if holder not in filtered and (found := _kept_rows(scene, holder, unwanted)):
                place = _place_to_filter(scene, holder, statement)
                if place is None:
                    return [], []
                group = [name for name in _same_rows(scene, holder, used, place) if name not in filtered]
                keep = scene.code.new_name("keep")
                lines = [f"{keep} = {found[0]}", *(_filtered(scene, name, keep) for name in group)]
                changes.append(Insert("\n".join(lines), before=place))
                filtered += group
                values += found[1]
    preamble = unwanted.defined(sorted(set(values))).strip()
    return with_preamble(preamble, changes) if preamble else changes, filtered


def _place_to_filter(scene: Scene, name: str, reader: Statement) -> Statement | None:
    """Before anything takes the number or the positions of the rows, as a size or a fold does.

    But after `table.drop(name.index)`, which would hand the dropped rows to the other split.
    """
    history = scene.code.history
    column = r"(?:\.\w+|\[[^\]]*\])?"
    counts = re.compile(rf"\b(?:(?:len|split)\({name}\b|{name}{column}\.(?:shape|index|size)\b)")
    takes_the_rest = re.compile(rf"\b(?:drop|isin|difference)\((?:index=)?{name}\b")
    binding = history.binding(name, reader)
    needed = history.leading_to(scene.code.unfinished)
    between = [other for other in needed if binding and binding < other < reader and not other.is_definition]
    must_precede = [other for other in between if other in history.writers(name) or takes_the_rest.search(other.code)]
    place = next((other for other in between if other not in must_precede and counts.search(other.code)), reader)
    return place if all(other < place for other in must_precede) else None


def _kept_rows(scene: Scene, name: str, unwanted: Unwanted) -> tuple[str, list[str]] | None:
    """An expression that says which rows of this variable stay, and the values that go."""
    value = scene.namespace.get(name)
    columns = naming_columns(value, unwanted.among) if _length(value) else {}
    for key, column in sorted(columns.items(), key=lambda item: item[1][0] not in unwanted.among):
        if (values := unwanted.spelled_as([column])) is not None:
            rows = name if key is None else f"{name}[{key!r}]"
            return f"[str(path) not in {unwanted.name} for path in {rows}]", values
    return None


def _same_rows(scene: Scene, holder: str, used: list[str], statement: Statement) -> list[str]:
    history, length = scene.code.history, _length(scene.namespace[holder])
    alike = [name for name, value in scene.namespace.items() if name[0] != "_" and _length(value) == length]
    alike = [
        name for name in alike if history.writers(name) and all(writer < statement for writer in history.writers(name))
    ]
    own = _ancestors(scene, holder, statement)
    made_by = set(history.providers(holder, statement))

    def is_related(name: str) -> bool:
        ancestors = _ancestors(scene, name, statement)
        return bool(ancestors & own & set(alike)) or bool(made_by.intersection(history.providers(name, statement)))

    # Length alone does not show what belongs together: a list of classes, or another set of files, may be as long.
    has_rivals = len({_first_file(scene.namespace[name]) for name in alike} - {""}) > 1
    by_length = [] if has_rivals else [name for name in alike if _may_hold_rows(scene, name, holder)]
    return list(dict.fromkeys([holder, *(name for name in alike if name in {*used, *by_length} or is_related(name))]))


def _may_hold_rows(scene: Scene, name: str, holder: str) -> bool:
    """A short constant is a table of its own. Texts that all differ are a vocabulary, unless they are in paths."""
    if _NOT_ROWS.search(name):
        return False
    if _length(scene.namespace[name]) < _TOO_MANY_FOR_CHANCE and name.isupper() and not _ROWS.search(name):
        return False
    texts = string_columns(scene.namespace[name]).get(None, [])
    paths = "\n".join(path for column in string_columns(scene.namespace[holder]).values() for path in column)
    return not texts or len(set(texts)) < len(texts) or all(len(text) > 1 and text in paths for text in texts[:20])


def _first_file(value: Any) -> str:
    return next((column[0] for column in string_columns(value).values() if os.path.isfile(column[0])), "")


def _ancestors(scene: Scene, name: str, before: Statement) -> set[str]:
    """The variable, and those that it was made from."""
    history = scene.code.history
    statements = history.leading_to(history.providers(name, before))
    return {name, *(other for statement in statements for other in history.reach(statement).names)}


def _length(value: Any) -> int:
    is_table = package_of(type(value)) in ("numpy", "pandas") and is_a(value, *TABLES)
    return len(value) if type(value) is list or (is_table and value.ndim) else 0


def _filtered(scene: Scene, name: str, keep: str) -> str:
    if type(scene.namespace[name]) is list:
        return f"{name} = [row for row, kept in zip({name}, {keep}) if kept]"
    value = scene.namespace[name]
    if is_a(value, "DataFrame", "Series") and _is_numbered_anew(scene, name):
        return f"{name} = {name}[{keep}].reset_index(drop=True)"  # code may look its rows up by counting
    return f"{name} = {name}[{keep}]" + (".copy()" if is_a(value, "DataFrame") else "")


def _is_numbered_anew(scene: Scene, name: str) -> bool:
    """And does not merely happen to hold the first rows of a larger table, whose labels it must keep."""
    table: Any = scene.namespace[name]
    binding = scene.code.binding(name)
    if binding is None or table.index.tolist() != list(range(len(table))):
        return False
    sources = (scene.code.value(part) for part in binding.walk(ast.Name) if part.is_loaded)
    is_a_part = any(is_a(source, "DataFrame", "Series") and len(source) > len(table) for source in sources)
    return not is_a_part or bool(binding.calls("reset_index"))


def _filter_listing(scene: Scene, unwanted: Unwanted) -> list[Change]:
    code, changes = scene.code, []
    for call in code.calls("list_files", "glob", "iglob", "rglob", "iterdir", "listdir"):
        given = first_argument(call)
        known = paths_at(code, call)
        if known and not call.function and not set(known) & set(unwanted.paths or unwanted.among):
            continue
        test = f" if str(path) not in {unwanted.name}]"
        if call.callee == "list_files" and given:
            changes += given.wrap(f"[path for path in {code.spell('tensorflow')}.io.gfile.glob(", ")" + test)
        elif call.callee == "listdir" and given:
            if any(os.path.dirname(os.path.dirname(path)) == code.value(given) for path in unwanted.paths):
                continue  # it lists the class folders
            joined = f"{code.spell('os')}.path.join({given.text}, name)"
            changes += call.wrap("[name for name in ", f" if {joined} not in {unwanted.name}]")
        elif not isinstance(getattr(call.parent, "node", None), ast.Attribute):
            changes += call.wrap("[path for path in ", test)
    preamble = unwanted.defined(unwanted.paths).strip()
    return with_preamble(preamble, changes) if preamble else changes


def _skip_passes(scene: Scene, unwanted: Unwanted) -> list[Change]:
    """In a loop that collects each image together with its label, and does not count its passes."""
    changes = []
    for read in python_reads(scene):
        if not set(read.files) & set(unwanted.paths):
            continue
        loop = next((around for around in read.call.ancestors() if isinstance(around.node, _LOOPS)), None)
        if loop is None or not isinstance(loop.node, ast.For) or loop.function != read.call.function:
            return []
        appends = loop.calls("append")
        has_labels = len(appends) > 1 or any(item.items for call in appends for item in call.positional)
        first_change = min((call.node.lineno for call in appends), default=0)
        is_counted = loop.at(loop.node.iter).calls("enumerate", "range") or loop.walk(ast.AugAssign)
        if not has_labels or is_counted or first_change < read.call.node.lineno:
            return []
        changes.append(read.call.precede(f"if str({read.path.text}) in {unwanted.name}:\n    continue"))
    preamble = unwanted.defined(unwanted.paths).strip()
    return with_preamble(preamble, changes) if preamble else changes
