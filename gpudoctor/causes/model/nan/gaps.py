"""The fix for missing values: rows without a label are left out, and gaps in the inputs are filled."""

from __future__ import annotations

import ast
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import TYPE_CHECKING, Any

from gpudoctor.core.diagnosis import Fix
from gpudoctor.core.objects import is_a
from gpudoctor.core.wording import capitalised, count, names
from gpudoctor.edits.data import before_use
from gpudoctor.probes.non_finite import NonFinite, non_finite_in
from gpudoctor.repair.code import Code
from gpudoctor.scene.passed_data import PassedData
from gpudoctor.scene.split_names import SPLIT_WORDS
from gpudoctor.source.changes import Change, Insert
from gpudoctor.source.site import Site, site_of

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

TABLES = ("ndarray", "DataFrame", "Series")


@dataclass(frozen=True)
class Gap:
    """The bad values in one piece of passed data."""

    passed: PassedData
    at_use: list[NonFinite]
    source: Site | None  # the variable furthest upstream that holds them
    at_source: list[NonFinite]


@dataclass
class _Parts:
    """Those of the fix, as it is put together."""

    changes: list[Change | None] = field(default_factory=list)
    consequences: list[str] = field(default_factory=list)


def fill_or_drop(scene: Scene, gaps: list[Gap], data: list[PassedData], restart: list[Change]) -> Fix | None:
    """Where the gaps come in, unless this kernel cannot be brought up to date from there."""
    at_source = _fix(scene, gaps, data, restart, tries_the_source=True)
    at_use = _fix(scene, gaps, data, restart, tries_the_source=False) if at_source and not at_source.code else None
    return at_use if at_use and at_use.code else at_source


def _fix(
    scene: Scene, gaps: list[Gap], data: list[PassedData], restart: list[Change], tries_the_source: bool
) -> Fix | None:
    parts, actions = _Parts(), []
    if in_labels := [gap for gap in gaps if gap.passed.role == "labels"]:
        actions.append("leave out the rows that have no label")
        _drop(scene, in_labels, data, parts, tries_the_source)
    if in_inputs := [gap for gap in gaps if gap.passed.role == "inputs"]:
        actions.append("fill the gaps with each column's median")
        _fill(scene, in_inputs, data, parts, tries_the_source)
    title = capitalised(f"{', '.join(actions)} and run again")
    return scene.code.fix(title, parts.changes, restart, consequences=list(dict.fromkeys(parts.consequences)))


def _source_name(gap: Gap) -> str:
    return gap.source.text if gap.source else gap.passed.name


def _by_source(gaps: list[Gap]) -> Iterator[list[Gap]]:
    """The gaps that come from each variable, the last variable first."""
    for source in dict.fromkeys(map(_source_name, reversed(gaps))):
        yield [gap for gap in gaps if _source_name(gap) == source]


def _values(faults: Sequence[NonFinite]) -> str:
    return count(sum(fault.nans + fault.infinities for fault in faults), "value")


# Labels


def _drop(scene: Scene, gaps: list[Gap], data: list[PassedData], parts: _Parts, tries_the_source: bool) -> None:
    for related in _by_source(gaps):
        if not (tries_the_source and _drop_at_source(scene, related[0], data, parts)):
            for gap in related:
                _drop_at_use(scene, gap, data, parts)


def _drop_at_source(scene: Scene, gap: Gap, data: list[PassedData], parts: _Parts) -> bool:
    """Drop the rows from the table itself, if all the data comes from it. Anything beside it would be out of step."""
    name = _source_name(gap)
    table = scene.namespace.get(name)
    columns = _label_columns(scene, table, data) if is_a(table, "DataFrame") else None
    if not columns or not all(_comes_only_from(scene, passed, name) for passed in data):
        return False
    line = f"{name} = {name}[{scene.code.spell('numpy')}.isfinite({name}[{columns!r}]).all(axis=1)].copy()"
    parts.changes.append(_after_it_is_made(scene, name, line))
    bad = [fault for fault in non_finite_in(table, name, scene.budget) if fault.column in columns]
    parts.consequences.append(f"drops a row for each bad label in `{name}`: {_values(bad)}")
    return True


def _comes_only_from(scene: Scene, passed: PassedData, table: str) -> bool:
    """Whether the data is made from the table as it is now, and from nothing else with as many rows."""
    code, rows = scene.code, len(scene.namespace[table])
    last_write = max(code.history.providers(table, code.unfinished[0]), default=None)
    if not passed.site or not last_write:
        return False
    loads = [site for site in code.upstream(passed.site) if site.name and site.is_loaded]
    later = [site for site in loads if last_write < site.statement or site.function]
    table_reads = {site for site in later if site.name == table}
    alongside = (site for site in later if site.name != table and _length(scene.namespace.get(site.text)) == rows)
    return bool(table_reads) and all(table_reads.intersection(code.upstream(site)) for site in alongside)


def _length(value: Any) -> int | None:
    return len(value) if type(value) is list or (is_a(value, *TABLES) and value.ndim) else None


def _drop_at_use(scene: Scene, gap: Gap, data: list[PassedData], parts: _Parts) -> None:
    labels, numpy = gap.passed, scene.code.spell("numpy")
    sites = _sites_with_the_same_rows(scene, labels, data)
    if not labels.site or not sites:
        parts.changes.append(None)
        return
    rows = "" if labels.value.ndim == 1 else f".reshape(len({labels.site.text}), -1).all(axis=1)"
    values = labels.site.text if is_a(labels.value, "ndarray") else f"{labels.site.operand}.to_numpy()"
    labelled = f"{numpy}.isfinite({values}){rows}"
    if all(map(_is_a_global, sites)):
        mask, variables = scene.code.new_name("labelled"), list(dict.fromkeys(site.text for site in sites))
        lines = f"{mask} = {labelled}\n{', '.join(variables)} = {', '.join(f'{name}[{mask}]' for name in variables)}"
        parts.changes.append(labels.site.precede(lines))
    else:
        parts.changes += [site.replace(f"{site.operand}[{labelled}]") for site in sites]
    parts.consequences.append(f"drops a row for each bad label in `{labels.name}`: {_values(gap.at_use)}")


def _sites_with_the_same_rows(scene: Scene, labels: PassedData, data: list[PassedData]) -> list[Site]:
    """The labels, their inputs and their sample weights. Empty unless a mask can pick the rows of each."""
    together = [passed for passed in data if _belong_together(passed, labels)]
    sites = [passed.site for passed in together if passed.site and is_a(passed.value, *TABLES)]
    if len(together) < 2 or len(sites) < len(together):
        return []
    if scene.call and scene.call.y is labels.value and (weights := scene.call.site_of("sample_weight")):
        sites.append(weights)
    return sites


def _is_a_global(site: Site | None) -> bool:
    return bool(site and site.name and not site.function)


def _belong_together(passed: PassedData, labels: PassedData) -> bool:
    """Whether both are arguments of one call, and of its training data or of its validation data."""
    is_beside = _group_around(labels.site) in (None, _group_around(passed.site))
    return passed is labels or (is_beside and _length(passed.value) == _length(labels.value))


def _group_around(site: Site | None) -> Site | None:
    """The innermost call, or tuple in brackets, around a site."""
    for around in site.ancestors() if site else ():
        if around.callee or (len(around.items) > 1 and around.parent and around.text[0] == "("):
            return around
    return None


def _label_columns(scene: Scene, table: Any, data: list[PassedData]) -> list[Any] | None:
    """Those of a table that the labels come from, by their values or by their names. None if that cannot be told."""
    columns = []
    for labels in (passed for passed in data if passed.role == "labels"):
        own = _equal_to(labels.value, table) or _named_for(scene, labels, table)
        if not own:
            return None
        columns += own
    return list(dict.fromkeys(columns))


def _equal_to(labels: Any, table: Any) -> list[Any]:
    """The columns that hold the very numbers of the labels."""
    numpy = sys.modules["numpy"]
    values = numpy.asarray(labels) if is_a(labels, *TABLES) else None
    if values is None or values.dtype.kind not in "fiub" or values.size != len(table):
        return []
    numeric = [column for column in table.columns if table[column].dtype.kind in "fiub"]
    flat = values.ravel()
    return [column for column in numeric if numpy.array_equal(table[column].to_numpy(float), flat, equal_nan=True)]


def _named_for(scene: Scene, labels: PassedData, table: Any) -> list[Any]:
    """The columns that the nearest selection on the way to the labels names."""
    for site in scene.code.upstream(labels.site) if labels.site else ():
        picked = site.attr or (scene.code.value(site.at(site.node.slice)) if hasattr(site.node, "slice") else None)
        picked = scene.code.value(site.argument("item", 0)) if site.callee == "pop" else picked
        wanted = picked if type(picked) is list else [picked]
        if all(type(column) in (str, int) and column in table.columns for column in wanted) and wanted:
            return wanted
    return []


# Inputs


def _fill(scene: Scene, gaps: list[Gap], data: list[PassedData], parts: _Parts, tries_the_source: bool) -> None:
    if _fill_from_the_training_rows(scene, gaps, data, parts):
        return
    for related in _by_source(gaps):
        if not (tries_the_source and _fill_at_source(scene, related[0], data, parts)):
            for gap in related:
                _fill_at_use(scene, gap, parts)


def _fill_from_the_training_rows(scene: Scene, gaps: list[Gap], data: list[PassedData], parts: _Parts) -> bool:
    """Fill every split with the medians of the first, so that no held-out row has a say. False if that cannot be."""
    training = next(passed for passed in data if passed.role == "inputs")
    if not training.site or not _can_share_medians(training, gaps):
        return False
    splits = {} if _is_held_out(scene, training) else _splits_with_gaps(scene, training, training.site)
    later = {gap.passed.name: gap for gap in gaps if gap.passed.name not in splits}
    has_other_rows = len(splits) > 1 or later or _is_part_of_its_source(scene, training, gaps)
    if not has_other_rows or not all(_is_like(gap.passed, training) for gap in later.values()):
        return False
    uses = [(training.site, list(splits))] if splits else []
    parts.changes += _fillings(scene.code, training, uses, list(later.values()))
    faults = splits | {name: gap.at_use for name, gap in later.items()}
    filled = _values(list(chain.from_iterable(faults.values())))
    parts.consequences.append(f"replaces {filled} in {names(faults)} with the medians of `{training.name}`")
    return True


def _is_held_out(scene: Scene, passed: PassedData) -> bool:
    return scene.call is not None and not scene.call.trains and passed.value is scene.call.x


def _is_part_of_its_source(scene: Scene, training: PassedData, gaps: list[Gap]) -> bool:
    return any(_length(scene.namespace[gap.source.text]) != len(training.value) for gap in gaps if gap.source)


def _fillings(code: Code, training: PassedData, uses: list[tuple[Site, list[str]]], later: list[Gap]) -> list[Change]:
    """Fill variables before their uses. The medians are taken once, at the first."""
    (site, variables), *others = [*uses, *((gap.passed.site, [gap.passed.name]) for gap in later if gap.passed.site)]
    first = before_use(code, "\n".join(_filling_from(code, training, variables)), site, variables)
    return [first, *(Insert(_filling_from(code, training, own)[-1], before=use.statement) for use, own in others)]


def _is_like(other: PassedData, training: PassedData) -> bool:
    """Whether it is another split with the same columns."""
    is_same_type = other.value is not training.value and type(other.value) is type(training.value)
    return is_same_type and _columns(other.value) == _columns(training.value)


def _can_share_medians(training: PassedData, gaps: list[Gap]) -> bool:
    are_globals = _is_a_global(training.site) and all(_is_a_global(gap.passed.site) for gap in gaps)
    are_only_gaps = not any(fault.is_all or fault.infinities for gap in gaps for fault in gap.at_use)
    return are_globals and are_only_gaps and is_a(training.value, "ndarray", "DataFrame")


def _filling_from(code: Code, training: PassedData, variables: list[str]) -> list[str]:
    """The line that takes the medians, then one for each variable."""
    medians, numpy = code.new_name("medians"), code.spell("numpy")
    if is_a(training.value, "DataFrame"):
        lines = [f"{medians} = {training.name}.median(numeric_only=True)"]
        lines += [f"{name} = {name}.fillna({medians})" for name in variables]
    else:
        lines = [f"{medians} = {numpy}.nanmedian({training.name}, axis=0)"]
        lines += [f"{name} = {numpy}.where({numpy}.isnan({name}), {medians}, {name})" for name in variables]
    return lines


def _splits_with_gaps(scene: Scene, first: PassedData, site: Site) -> dict[str, list[NonFinite]]:
    """The first, and its namesakes such as `X_test` that have the same columns and exist by then."""
    sources = {part.name for part in scene.code.upstream(site) if part.is_loaded} - {first.name}
    alike = [
        name
        for name, value in scene.namespace.items()
        if name not in sources and _stem(name) & _stem(first.name) and type(value) is type(first.value)
        if _columns(value) == _columns(first.value) and scene.code.history.binding(name, site.statement)
    ]
    return {name: faults for name in alike if (faults := non_finite_in(scene.namespace[name], name, scene.budget))}


def _stem(name: str) -> set[str]:
    """Its words without the split. `train` and `test` have the empty word in common."""
    return set(name.lower().split("_")) - SPLIT_WORDS.keys() or {""}


def _columns(value: Any) -> object:
    return list(value.columns) if is_a(value, "DataFrame") else value.shape[1:]


def _fill_at_source(scene: Scene, gap: Gap, data: list[PassedData], parts: _Parts) -> bool:
    """Fill the variable that the gaps come from. False if that could fill in labels too, which would make them up."""
    if gap.source is None:
        return False
    name = gap.source.text
    faults = _faults_outside_the_labels(scene, name, gap, data)
    if not faults:
        return False
    value = scene.namespace[name]
    columns = [fault.column for fault in faults] if is_a(value, "DataFrame") else []
    filling = _filling(name, value, columns, faults, scene.code.spell("numpy"))
    parts.changes.append(_after_it_is_made(scene, name, filling))
    parts.consequences.append(f"replaces {_values(faults)} in {names(columns or [name])} with the median")
    return True


def _faults_outside_the_labels(scene: Scene, source: str, gap: Gap, data: list[PassedData]) -> list[NonFinite]:
    """Those in the source that surely belong to the inputs."""
    value, inputs = scene.namespace[source], gap.passed.value
    label_sites = [passed.site for passed in data if passed.role == "labels" and passed.site]
    if not any(part.name == source for site in label_sites for part in scene.code.upstream(site)):
        return gap.at_source
    if not is_a(value, "DataFrame"):
        has_more_gaps = value is not inputs and _bad_columns(value) > _bad_columns(inputs)
        return [] if has_more_gaps else gap.at_source
    labels = _label_columns(scene, value, data)
    if labels is None:
        return [] if len(gap.at_source) > _bad_columns(inputs) else gap.at_source
    return [fault for fault in gap.at_source if fault.column not in labels]


def _fill_at_use(scene: Scene, gap: Gap, parts: _Parts) -> None:
    passed, site = gap.passed, gap.passed.site
    has_medians = is_a(passed.value, *TABLES) and not any(fault.is_all for fault in gap.at_use)
    if not (site and _is_a_global(site) and has_medians):
        parts.changes.append(None)
        return
    columns = [fault.column for fault in gap.at_use] if is_a(passed.value, "DataFrame") else []
    filling = _filling(site.text, passed.value, columns, gap.at_use, scene.code.spell("numpy"))
    parts.changes.append(before_use(scene.code, filling, site, [site.text]))
    parts.consequences.append(f"replaces {_values(gap.at_use)} in `{passed.name}` with the median")


def _bad_columns(value: Any) -> int:
    numpy = sys.modules["numpy"]
    array = numpy.asarray(value) if is_a(value, *TABLES) else numpy.zeros(0)
    return int((~numpy.isfinite(array)).any(axis=0).sum()) if array.dtype.kind == "f" else 0


def _filling(name: str, value: Any, columns: list[Any], faults: Sequence[NonFinite], numpy: str) -> str:
    has_infinities = any(fault.infinities for fault in faults)
    if is_a(value, "ndarray"):
        finite = f"{numpy}.where({numpy}.isfinite({name}), {name}, {numpy}.nan)" if has_infinities else name
        return f"{name} = {numpy}.where({numpy}.isfinite({name}), {name}, {numpy}.nanmedian({finite}, axis=0))"
    part = f"{name}[{columns!r}]" if columns else name
    lines = [f"{part} = {part}.replace([{numpy}.inf, -{numpy}.inf], {numpy}.nan)"] * has_infinities
    return "\n".join([*lines, f"{part} = {part}.fillna({part}.median())"])


def _after_it_is_made(scene: Scene, name: str, lines: str) -> Change | None:
    code = scene.code
    writers = code.history.providers(name, code.unfinished[0]) if code.unfinished else []
    # `for table in (train, test): table["new"] = …` changes it under another name.
    loops = [
        statement
        for statement in code.history.mentioning(name)
        if isinstance(statement.node, ast.For) and writers and writers[-1] < statement < code.unfinished[0]
        if any(item.name == name for item in site_of(statement).at(statement.node.iter).items)
    ]
    return Insert(lines, after=max([*writers, *loops])) if writers else None
