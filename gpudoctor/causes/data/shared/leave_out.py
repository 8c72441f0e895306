"""Change the user's code so that it leaves some files out, each together with its label."""

from __future__ import annotations

import ast
import os
import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from gpudoctor.causes.data.shared.file_fixes import first_argument, skip_errors, with_preamble
from gpudoctor.causes.data.shared.same_rows import filtered, row_count, variables_with_the_rows_of
from gpudoctor.causes.data.shared.wrapping import wrap_each
from gpudoctor.core.objects import is_a
from gpudoctor.core.wording import names
from gpudoctor.edits.literals import literal
from gpudoctor.probes.pipeline import source_arrays, stages
from gpudoctor.scene.batch_sources import batch_sources
from gpudoctor.scene.data_files import paths_at, pipelines, source_strings, strings_in
from gpudoctor.scene.python_reads import python_reads
from gpudoctor.scene.table_rows import naming_columns, spellings
from gpudoctor.source.changes import Change, Insert
from gpudoctor.source.usage import callee_of

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene
    from gpudoctor.source.site import Site
    from gpudoctor.source.statement import Statement

_LOOPS = ast.For | ast.While | ast.ListComp | ast.GeneratorExp
_MASK = '''\
def {helper}({parameter}):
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
        path_for = {spelling: path for path in self.paths for spelling in spellings(path)}
        values = {value for column in columns for value in column if value in path_for}
        if whole_paths := {value for value in values if path_for[value] == value}:
            return sorted(whole_paths)
        return sorted(values) if values and not self._may_name_another(values) else None

    def _may_name_another(self, values: set[str]) -> bool:
        return any(values & spellings(path) for path in set(self.among) - set(self.paths))

    def definition(self, values: list[str]) -> str:
        """The statement that makes the list, unless the fix has one already."""
        return "" if self.is_defined else f"{self.name} = {literal(values)}"


def leave_out(scene: Scene, unwanted: Unwanted) -> tuple[list[Change], list[str]]:
    """The changes, and any consequence beyond the loss of those files."""
    kinds = {stage.kind for dataset in pipelines(scene) for stage in stages(dataset)}
    if "zip" in kinds:  # the labels come another way, so they can only be dropped once they are paired
        return skip_failing_elements(scene), []
    variables_may_stay = _reads_labels(scene) and not _predicts_for_them(scene, unwanted)
    if variables_may_stay and (changes := _mask_the_source(scene, unwanted)):
        return changes, []
    changes, variables = _drop_rows(scene, unwanted)  # results must still line up with the user's ids
    if changes:
        return changes, [f"removes those rows from {names(variables)}"]
    changes = _mask_the_source(scene, unwanted) or _filter_listing(scene, unwanted) or _skip_passes(scene, unwanted)
    return changes or skip_failing_elements(scene), []


def _reads_labels(scene: Scene) -> bool:
    if scene.call is not None:
        return scene.call.method != "predict"
    return any(type(source_arrays(dataset)) is tuple for dataset in pipelines(scene))


def _predicts_for_them(scene: Scene, unwanted: Unwanted) -> bool:
    """Whether the rest of the cell predicts for a variable that lists those files."""
    inputs = filter(None, (call.argument("x", 0) for call in scene.code.calls_ahead("predict")))
    variables = {part.text for site in inputs for part in scene.code.upstream(site) if part.name}
    return any(_kept_rows(scene, name, unwanted) for name in variables)


def skip_failing_elements(scene: Scene) -> list[Change]:
    """`ignore_errors`, before any batching, where it costs only the elements that fail."""
    code, datasets = scene.code, pipelines(scene)
    if not datasets:  # a `map` may be that of pandas
        return []
    if any(map(_batches_before_decoding, datasets)):
        return []
    before_batching = [call.receiver for call in code.calls("batch", "padded_batch")]
    return skip_errors(before_batching or code.calls("map")[-1:])


def _batches_before_decoding(dataset: Any) -> bool:
    steps = stages(dataset)
    decoding = [index for index, stage in enumerate(steps) if any("Decode" in op for op in stage.ops)]
    return any("batch" in stage.kind for stage in steps[: max(decoding, default=0)])


def _mask_the_source(scene: Scene, unwanted: Unwanted) -> list[Change]:
    """Take the rows out of what `from_tensor_slices` is given, which leaves the user's variables as they are."""
    code, datasets = scene.code, pipelines(scene)
    values = unwanted.spelled_as([column for dataset in datasets for column in source_strings(dataset)])
    sources = [source_arrays(dataset) for dataset in datasets]
    calls = code.calls("from_tensor_slices")
    if values is None or not calls or code.calls("list_files"):
        return []
    position = _position_of_paths(sources, set(values or unwanted.among))
    are_tuples = {type(source) is tuple for source in sources}
    if position is None or len(are_tuples) != 1:
        return []
    tf, helper = code.spell("tensorflow"), code.new_name(f"without_{unwanted.name.lower()}")
    if are_tuples.pop():
        parameter, paths = "columns", f"columns[{position}]"
        kept = f"tuple({tf}.boolean_mask(column, keep) for column in columns)"
    else:
        parameter, paths, kept = "paths", "paths", f"{tf}.boolean_mask(paths, keep)"
    mask = _MASK.format(helper=helper, name=unwanted.name, tf=tf, parameter=parameter, paths=paths, kept=kept)
    preamble = f"{unwanted.definition(values)}\n\n{mask}".strip()
    return with_preamble(preamble, wrap_each(map(first_argument, calls), f"{helper}(", ")"))


def _position_of_paths(sources: list[Any], paths: set[str]) -> int | None:
    """Which of a source's arrays holds these paths. None unless all are arrays, and it is the same in each source."""
    tuples = [source if type(source) is tuple else (source,) for source in sources]
    arrays = [(index, array) for columns in tuples for index, array in enumerate(columns)]
    if not all(is_a(array, "ndarray") for _, array in arrays):
        return None
    positions = {index for index, array in arrays if paths.intersection(strings_in(array))}
    return positions.pop() if len(positions) == 1 else None


def _drop_rows(scene: Scene, unwanted: Unwanted) -> tuple[list[Change], list[str]]:
    """Filter the variable that lists the files, and those with its rows, such as labels and ids. Also their names."""
    history = scene.code.history
    changes: list[Change] = []
    variables: list[str] = []
    dropped_values: list[str] = []
    for statement in _statements_that_read_rows(scene):
        used = sorted(name for name in history.reach(statement).names if history.binding(name, statement))
        for holder in used:
            kept_rows = None if holder in variables else _kept_rows(scene, holder, unwanted)
            if kept_rows is None:
                continue
            place = _place_to_filter(scene, holder, statement)
            if place is None:
                return [], []
            mask, values = kept_rows
            group = [name for name in variables_with_the_rows_of(scene, holder, used, place) if name not in variables]
            keep = scene.code.new_name("keep")
            lines = [f"{keep} = {mask}", *(filtered(scene, name, keep) for name in group)]
            changes.append(Insert("\n".join(lines), before=place))
            variables += group
            dropped_values += values
    return with_preamble(unwanted.definition(sorted(set(dropped_values))), changes), variables


def _statements_that_read_rows(scene: Scene) -> list[Statement]:
    """Those that make a pipeline, a flow or a batch source for the failed cell, and then the one that failed."""
    history, unfinished = scene.code.history, scene.code.unfinished
    makers = ("from_tensor_slices", "flow_from_dataframe", *(type(source).__name__ for source in batch_sources(scene)))
    earlier = [
        statement
        for statement in history.leading_to(unfinished)
        if not statement.is_definition
        and statement not in unfinished
        and any(callee_of(call) in makers for call in history.reach(statement).calls)
    ]
    return [*earlier, *unfinished[:1]]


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
    columns = naming_columns(value, unwanted.among) if row_count(value) else {}
    for key, column in sorted(columns.items(), key=lambda item: item[1][0] not in unwanted.among):
        if (values := unwanted.spelled_as([column])) is not None:
            rows = name if key is None else f"{name}[{key!r}]"
            return f"[str(path) not in {unwanted.name} for path in {rows}]", values
    return None


def _filter_listing(scene: Scene, unwanted: Unwanted) -> list[Change]:
    """Leave the files out of what `glob` and the like give."""
    code, changes = scene.code, []
    for call in code.calls("list_files", "glob", "iglob", "rglob", "iterdir", "listdir"):
        listed = paths_at(code, call)
        if listed and not call.function and not set(listed) & set(unwanted.paths or unwanted.among):
            continue
        changes += _filter_one_listing(scene, call, unwanted)
    return with_preamble(unwanted.definition(unwanted.paths), changes)


def _filter_one_listing(scene: Scene, call: Site, unwanted: Unwanted) -> list[Change]:
    code, argument = scene.code, first_argument(call)
    test = f" if str(path) not in {unwanted.name}]"
    if call.callee == "list_files" and argument:
        return argument.wrap(f"[path for path in {code.spell('tensorflow')}.io.gfile.glob(", ")" + test)
    if call.callee == "listdir" and argument:
        if any(os.path.dirname(os.path.dirname(path)) == code.value(argument) for path in unwanted.paths):
            return []  # it lists the class folders
        joined = f"{code.spell('os')}.path.join({argument.text}, name)"
        return call.wrap("[name for name in ", f" if {joined} not in {unwanted.name}]")
    is_chained = isinstance(getattr(call.parent, "node", None), ast.Attribute)
    return [] if is_chained else call.wrap("[path for path in ", test)


def _skip_passes(scene: Scene, unwanted: Unwanted) -> list[Change]:
    """Add a `continue` before each of those files is read in a loop."""
    reads = [read for read in python_reads(scene) if set(read.files) & set(unwanted.paths)]
    if not all(_may_skip_its_pass(read.call) for read in reads):
        return []
    changes = [read.call.precede(f"if str({read.path.text}) in {unwanted.name}:\n    continue") for read in reads]
    return with_preamble(unwanted.definition(unwanted.paths), changes)


def _may_skip_its_pass(read: Site) -> bool:
    """Only in a loop that collects each image together with its label, and does not count its passes."""
    loop = next((around for around in read.ancestors() if isinstance(around.node, _LOOPS)), None)
    if loop is None or not isinstance(loop.node, ast.For) or loop.function != read.function:
        return False
    appends = loop.calls("append")
    has_labels = len(appends) > 1 or any(item.items for call in appends for item in call.positional)
    appends_before_reading = any(call.node.lineno < read.node.lineno for call in appends)
    is_counted = loop.at(loop.node.iter).calls("enumerate", "range") or loop.walk(ast.AugAssign)
    return has_labels and not is_counted and not appends_before_reading
