"""The fix for missing values: rows without a label are left out, and gaps in the inputs are filled."""

from __future__ import annotations

import ast
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from gpudoctor.core.diagnosis import Fix
from gpudoctor.core.objects import is_a
from gpudoctor.core.wording import capitalised, count, names
from gpudoctor.edits.data import before_use
from gpudoctor.probes.non_finite import NonFinite, non_finite_in
from gpudoctor.scene.passed_data import PassedData
from gpudoctor.scene.split_names import SPLIT_WORDS
from gpudoctor.source.changes import Change, Insert
from gpudoctor.source.site import Site, site_of

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

TABLES = ("ndarray", "DataFrame", "Series")


@dataclass(frozen=True)
class Gap:
    passed: PassedData
    found: list[NonFinite]
    source: Site | None  # the variable furthest upstream that holds them
    at_source: list[NonFinite]


@dataclass
class _Parts:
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
    parts = _Parts()
    in_labels = [gap for gap in gaps if gap.passed.role == "labels"]
    in_inputs = [gap for gap in gaps if gap.passed.role == "inputs"]
    for gap in _one_for_each_source(in_labels):
        if not (tries_the_source and _drop_at_source(scene, gap, data, parts)):
            for same in (other for other in in_labels if _source_name(other) == _source_name(gap)):
                _drop_at_use(scene, same, data, parts)
    is_filled = bool(in_inputs) and _fill_from_the_training_rows(scene, in_inputs, data, parts)
    for gap in [] if is_filled else _one_for_each_source(in_inputs):
        if not (tries_the_source and _fill_at_source(scene, gap, data, parts)):
            for same in (other for other in in_inputs if _source_name(other) == _source_name(gap)):
                _fill_at_use(scene, same, parts)
    done = ["leave out the rows that have no label"] * bool(in_labels)
    done += ["fill the gaps with each column's median"] * bool(in_inputs)
    title = capitalised(f"{', '.join(done)} and run again")
    return scene.code.fix(title, parts.changes, restart, consequences=list(dict.fromkeys(parts.consequences)))


def _source_name(gap: Gap) -> str:
    return gap.source.text if gap.source else gap.passed.name


def _one_for_each_source(gaps: list[Gap]) -> list[Gap]:
    return list({_source_name(gap): gap for gap in reversed(gaps)}.values())


def _values(found: Sequence[NonFinite]) -> str:
    return count(sum(each.nans + each.infinities for each in found), "value")


# Labels


def _drop_at_source(scene: Scene, gap: Gap, data: list[PassedData], parts: _Parts) -> bool:
    """Only where all the data comes from the rows of one table. Anything beside it would be out of step."""
    name = _source_name(gap)
    table = scene.namespace.get(name)
    columns = _label_columns(scene, table, data) if is_a(table, "DataFrame") else None
    if not columns or not all(_comes_only_from(scene, passed, name) for passed in data):
        return False
    line = f"{name} = {name}[{scene.code.spell('numpy')}.isfinite({name}[{columns!r}]).all(axis=1)].copy()"
    parts.changes.append(_after_it_is_made(scene, name, line))
    bad = [each for each in non_finite_in(table, name, scene.budget) if each.column in columns]
    parts.consequences.append(f"drops a row for each bad label in `{name}`: {_values(bad)}")
    return True


def _comes_only_from(scene: Scene, passed: PassedData, name: str) -> bool:
    code, rows = scene.code, len(scene.namespace[name])
    made = max(code.history.providers(name, code.unfinished[0]), default=None)
    loads = [site for site in code.upstream(passed.site) if site.name and site.is_loaded] if passed.site else []
    later = [site for site in loads if made and (made < site.statement or site.function)]
    alongside = (site for site in later if site.name != name and _length(scene.namespace.get(site.text)) == rows)
    return any(site.name == name for site in later) and all(
        any(other.name == name and other in later for other in code.upstream(site)) for site in alongside
    )


def _length(value: Any) -> int | None:
    return len(value) if type(value) is list or (is_a(value, *TABLES) and value.ndim) else None


def _drop_at_use(scene: Scene, gap: Gap, data: list[PassedData], parts: _Parts) -> None:
    labels, numpy = gap.passed, scene.code.spell("numpy")
    own_rows = [passed for passed in data if _belong_together(passed, labels)]
    sites = [passed.site for passed in own_rows]
    if scene.call and scene.call.y is labels.value and (weights := scene.call.site_of("sample_weight")):
        sites.append(weights)
    if (
        not labels.site
        or len(own_rows) < 2
        or not all(sites)
        or not all(is_a(each.value, *TABLES) for each in own_rows)
    ):
        parts.changes.append(None)
        return
    rows = "" if labels.value.ndim == 1 else f".reshape(len({labels.site.text}), -1).all(axis=1)"
    values = labels.site.text if is_a(labels.value, "ndarray") else f"{labels.site.operand}.to_numpy()"
    labelled, known = f"{numpy}.isfinite({values}){rows}", list(filter(None, sites))
    if all(site.name and not site.function for site in known):
        mask, variables = scene.code.new_name("labelled"), list(dict.fromkeys(site.text for site in known))
        lines = f"{mask} = {labelled}\n{', '.join(variables)} = {', '.join(f'{name}[{mask}]' for name in variables)}"
        parts.changes.append(labels.site.precede(lines))
    else:
        parts.changes += [site.replace(f"{site.operand}[{labelled}]") for site in known]
    parts.consequences.append(f"drops a row for each bad label in `{labels.name}`: {_values(gap.found)}")


def _belong_together(passed: PassedData, labels: PassedData) -> bool:
    """Whether both are arguments of one call, and of its training data or of its validation data."""

    def holder(site: Site | None) -> Site | None:
        around = site.ancestors() if site else ()
        return next(
            (
                each
                for each in around
                if each.callee or (each.items and each.parent and len(each.items) > 1 and each.text[0] == "(")
            ),
            None,
        )

    is_beside = holder(passed.site) == holder(labels.site) or holder(labels.site) is None
    return passed is labels or (is_beside and _length(passed.value) == _length(labels.value))


def _label_columns(scene: Scene, table: Any, data: list[PassedData]) -> list[Any] | None:
    """Those of a table that the labels come from, by their values or by their names. None if that cannot be told."""
    numpy, found = sys.modules["numpy"], []
    for labels in (passed for passed in data if passed.role == "labels"):
        values = numpy.asarray(labels.value) if is_a(labels.value, *TABLES) else None
        numbers = [column for column in table.columns if table[column].dtype.kind in "fiub"]
        if values is not None and values.dtype.kind in "fiub" and values.size == len(table):
            equal = [
                column
                for column in numbers
                if numpy.array_equal(table[column].to_numpy(float), values.ravel(), equal_nan=True)
            ]
            if equal:
                found += equal
                continue
        if not (named := _named_for(scene, labels, table)):
            return None
        found += named
    return list(dict.fromkeys(found))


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


def _fill_from_the_training_rows(scene: Scene, gaps: list[Gap], data: list[PassedData], parts: _Parts) -> bool:
    """Fill every split with the medians of the first, so that no held-out row has a say. False if that cannot be."""
    code, first = scene.code, next(passed for passed in data if passed.role == "inputs")
    sites = [first.site, *(gap.passed.site for gap in gaps)]
    are_variables = all(site and site.name and not site.function for site in sites)
    are_only_gaps = not any(each.is_all or each.infinities for gap in gaps for each in gap.found)
    if not (first.site and are_variables and are_only_gaps and is_a(first.value, "ndarray", "DataFrame")):
        return False
    splits = _splits_with_gaps(scene, first, first.site)
    sources = [scene.namespace[gap.source.text] for gap in gaps if gap.source]
    has_other_rows = len(splits) > 1 or any(_length(source) != len(first.value) for source in sources)
    if not has_other_rows or not all(gap.passed.name in splits for gap in gaps):
        return False
    medians, numpy = code.new_name("medians"), code.spell("numpy")
    if is_a(first.value, "DataFrame"):
        lines = [f"{medians} = {first.name}.median(numeric_only=True)"]
        lines += [f"{name} = {name}.fillna({medians})" for name in splits]
    else:
        lines = [f"{medians} = {numpy}.nanmedian({first.name}, axis=0)"]
        lines += [f"{name} = {numpy}.where({numpy}.isnan({name}), {medians}, {name})" for name in splits]
    parts.changes.append(before_use(code, "\n".join(lines), first.site, list(splits)))
    filled = _values([each for found in splits.values() for each in found])
    parts.consequences.append(f"replaces {filled} in {names(splits)} with the medians of `{first.name}`")
    return True


def _splits_with_gaps(scene: Scene, first: PassedData, site: Site) -> dict[str, list[NonFinite]]:
    """The first, and its namesakes such as `X_test` that have the same columns and exist by then."""
    sources = {each.name for each in scene.code.upstream(site) if each.is_loaded} - {first.name}
    alike = [
        name
        for name, value in scene.namespace.items()
        if name not in sources and _stem(name) & _stem(first.name) and type(value) is type(first.value)
        if _columns(value) == _columns(first.value) and scene.code.history.binding(name, site.statement)
    ]
    return {name: found for name in alike if (found := non_finite_in(scene.namespace[name], name, scene.budget))}


def _stem(name: str) -> set[str]:
    """Its words without the split. `train` and `test` have the empty word in common."""
    return set(name.lower().split("_")) - SPLIT_WORDS.keys() or {""}


def _columns(value: Any) -> object:
    return list(value.columns) if is_a(value, "DataFrame") else value.shape[1:]


def _fill_at_source(scene: Scene, gap: Gap, data: list[PassedData], parts: _Parts) -> bool:
    """Unless that could fill in labels too, which would make them up."""
    if gap.source is None:
        return False
    code, name = scene.code, gap.source.text
    value, numpy = scene.namespace[name], code.spell("numpy")
    sites = [passed.site for passed in data if passed.role == "labels" and passed.site]
    holds_labels = any(each.name == name for site in sites for each in code.upstream(site))
    bad = gap.at_source
    if is_a(value, "DataFrame"):
        labels = _label_columns(scene, value, data) if holds_labels else []
        bad = [each for each in bad if each.column not in (labels or ())]
        if not bad or (labels is None and len(bad) > _bad_columns(gap.passed.value)):
            return False
    elif holds_labels and value is not gap.passed.value and _bad_columns(value) > _bad_columns(gap.passed.value):
        return False
    columns = [each.column for each in bad] if is_a(value, "DataFrame") else []
    parts.changes.append(_after_it_is_made(scene, name, _filling(name, value, columns, bad, numpy)))
    parts.consequences.append(f"replaces {_values(bad)} in {names(columns or [name])} with the median")
    return True


def _fill_at_use(scene: Scene, gap: Gap, parts: _Parts) -> None:
    passed, site = gap.passed, gap.passed.site
    if (
        not site
        or not site.name
        or site.function
        or not is_a(passed.value, *TABLES)
        or any(each.is_all for each in gap.found)
    ):
        parts.changes.append(None)
        return
    columns = [each.column for each in gap.found] if is_a(passed.value, "DataFrame") else []
    filling = _filling(site.text, passed.value, columns, gap.found, scene.code.spell("numpy"))
    parts.changes.append(before_use(scene.code, filling, site, [site.text]))
    parts.consequences.append(f"replaces {_values(gap.found)} in `{passed.name}` with the median")


def _bad_columns(value: Any) -> int:
    numpy = sys.modules["numpy"]
    array = numpy.asarray(value) if is_a(value, *TABLES) else numpy.zeros(0)
    return int((~numpy.isfinite(array)).any(axis=0).sum()) if array.dtype.kind == "f" else 0


def _filling(name: str, value: Any, columns: list[Any], bad: Sequence[NonFinite], numpy: str) -> str:
    has_infinities = any(each.infinities for each in bad)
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
