"""One array got new rows, by a split, a filter or oversampling, and the other is still the one from before."""

from __future__ import annotations

import ast
import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from gpudoctor.causes.data.length_mismatch.lineage import HOLE, Lineage, Link, lineage_of
from gpudoctor.core.objects import is_a
from gpudoctor.probes.shapes import length_of
from gpudoctor.source.changes import Change
from gpudoctor.source.site import Site, site_of

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

_StandIn = tuple[str, list[Change]]  # code for the old array's values in the new rows, and the changes that it needs


@dataclass(frozen=True)
class Partner:
    code: str  # gives the old array's values for the new rows
    chooser: Site
    changes: list[Change]


def partner_of(scene: Scene, new: Site, old: Site, rows: int) -> Partner | None:
    """What must stand in place of `old` beside `new`, which has so many rows."""
    fresh, stale = lineage_of(scene.code, new), lineage_of(scene.code, old)
    if fresh.chooser is None or not stale.links or _is_shuffled_in_place(scene, fresh):
        return None
    stand_in = (
        _best_variable(scene, fresh, stale, old, rows)
        or _discarded_result(scene, fresh, stale)
        or _by_the_same_rows(scene, fresh, stale, rows)
        or _split_with_the_others(scene, fresh, stale, old)
    )
    if stand_in is None:
        return None
    text, changes = stand_in
    return Partner(text, fresh.chooser, [*changes, *(use.replace(text) for use in _uses_together(scene, new, old))])


def _best_variable(scene: Scene, fresh: Lineage, stale: Lineage, old: Site, rows: int) -> _StandIn | None:
    """The one that needs the fewest further steps, and then has the shortest code."""
    variables = {**scene.namespace, **dict(scene.involved("object"))}
    as_long = {
        name: value for name, value in variables.items() if not name.startswith("_") and length_of(value) == rows
    }
    matches = filter(None, (_from_variable(scene, name, old, fresh, stale, value) for name, value in as_long.items()))
    ranked = sorted((steps, len(text), text) for steps, text in matches)
    return (ranked[0][-1], []) if ranked else None


def _from_variable(
    scene: Scene, name: str, use: Site, fresh: Lineage, stale: Lineage, value: Any
) -> tuple[int, str] | None:
    """How many steps are still to make, and the code, if the variable has the new rows and the old values."""
    other = lineage_of(scene.code, use, name)
    if _is_shuffled_in_place(scene, other):
        return None
    old = scene.code.value(use)
    needs_an_array = is_a(value, "list") and not is_a(old, "list")
    text = f"{scene.code.spell('numpy.array')}({name})" if needs_an_array else name
    for source in _inputs(scene, other, fresh):
        before = lineage_of(scene.code, source)
        shared = next(((link, same) for link in stale.links for same in before.links if link.is_same(same)), None)
        if shared is None:
            continue
        wanted, had = shared[0].steps, (*shared[1].steps, *other.steps)
        if had == wanted:
            return 0, text
        if not had and _has_its_column(value, shared[0]):
            return 1, _filled(shared[0], text)
    return None


def _inputs(scene: Scene, other: Lineage, fresh: Lineage) -> list[Site]:
    """The data from which `other` was made, if its rows were chosen together with those of `fresh`."""
    chooser = other.chooser
    if chooser is None:
        return []
    if other.source and fresh.source and other.links[-1].name != fresh.links[-1].name:
        return _twin_inputs(other.source, fresh.source)
    if chooser != fresh.chooser:
        return []
    if other.links[-1].name == fresh.links[-1].name:  # one table holds both
        if is_a(scene.namespace.get(fresh.links[-1].name), "ndarray"):
            return []
        tables = (part for part in scene.code.upstream(other.source or chooser) if part.name and part.is_loaded)
        return [part for part in tables if is_a(scene.code.value(part), "DataFrame")]
    if call := _assigned_call(chooser):
        return _argument_for(call, other.links[-1].name, fresh.links[-1].name)
    return _copied_in_a_loop(chooser, other.links[-1].name)


def _copied_in_a_loop(loop: Site, name: str) -> list[Site]:
    """`y` for a list that a loop fills with `y[i]`, or with each `label` of `zip(X, y)`."""
    appended = {
        call.positional[0].text: call.positional[0]
        for call in loop.calls("append")
        if call.func.holder.name == name and call.positional
    }
    if len(appended) != 1 or not isinstance(loop.node, ast.For):
        return []
    (item,) = appended.values()
    if isinstance(item.node, ast.Subscript):
        return [_table_of(item)]
    zipped = next(iter(loop.at(loop.node.iter).calls("zip")), None)
    pairs = zip(loop.at(loop.node.target).items, zipped.positional if zipped else (), strict=False)
    return [source for variable, source in pairs if variable.text == item.text]


def _split_with_the_others(scene: Scene, fresh: Lineage, stale: Lineage, old: Site) -> _StandIn | None:
    """Add an array to the `train_test_split` of others with its rows, from which it was left out."""
    call = _assigned_call(fresh.chooser)
    if call is None or call.callee != "train_test_split" or call.target is None or not old.name:
        return None
    results = call.target.items
    if len(results) != 2 * len(call.positional) or call.function or not _could_have_joined(scene, stale, call):
        return None
    side = [result.name for result in results].index(fresh.links[-1].name) % 2
    parts = [scene.code.new_name(f"{old.name}_{split}") for split in ("train", "held_out")]
    changes = [*results[-1].wrap("", f", {', '.join(parts)}"), *call.positional[-1].wrap("", f", {old.name}")]
    return parts[side], changes


def _could_have_joined(scene: Scene, stale: Lineage, split: Site) -> bool:
    """Whether the array was there before the split, with the rows of those that were split."""
    writer = stale.links[0].writer
    sources = [link for argument in split.positional for link in lineage_of(scene.code, argument).links]
    has_its_rows = any(link.is_same(source) for link in stale.links for source in sources)
    return writer is not None and writer.statement < split.statement and has_its_rows


def _assigned_call(chooser: Site | None) -> Site | None:
    """The right side of the statement that chose the rows, if that is an assignment."""
    return chooser.at(chooser.node.value) if chooser and isinstance(chooser.node, ast.Assign) else None


def _argument_for(call: Site, result: str, beside: str) -> list[Site]:
    """A call gives its results in the order of its arguments: one of each, or as a split does, two."""
    results = [part.name for part in call.target.items] if call.target else []
    if result not in results or beside not in results:
        return []
    position, beside_position = results.index(result), results.index(beside)
    each = 2 if "split" in call.callee and len(results) == 2 * len(call.positional) else 1
    if position % each != beside_position % each or position // each >= len(call.arguments):
        return []
    return [call.arguments[position // each]]


def _twin_inputs(source: Site, twin: Site) -> list[Site]:
    """`y[rows]` beside `X[rows]`, or two lists of as many parts that are joined in the same way."""
    if isinstance(source.node, ast.Subscript) and isinstance(twin.node, ast.Subscript):
        is_same_key = source.at(source.node.slice).text == twin.at(twin.node.slice).text
        return [_table_of(source)] if is_same_key else []
    parts, twin_parts = ((call.argument("", 0) or call).items for call in (source, twin))
    return parts if source.callee and len(parts) == len(twin_parts) else []


def _table_of(subscript: Site) -> Site:
    return subscript.holder.holder if subscript.holder.attr in ("iloc", "loc") else subscript.holder


def _has_its_column(table: Any, link: Link) -> bool:
    column = re.search(rf"""{HOLE}\[['"]([^'"]+)['"]\]|{HOLE}\.(?!values|i?loc)(\w+)(?![\w(])""", link.template)
    return not column or not is_a(table, "DataFrame") or (column[1] or column[2]) in table.columns


def _is_shuffled_in_place(scene: Scene, lineage: Lineage) -> bool:
    shuffled = (call.argument("x", 0) for call in scene.code.calls_anywhere("shuffle") if call.is_a_statement)
    return bool({array.name for array in shuffled if array} & {link.name for link in lineage.links})


def _discarded_result(scene: Scene, fresh: Lineage, stale: Lineage) -> _StandIn | None:
    """Name the `_` in `X_res, _ = sampler.fit_resample(X, y)`."""
    call = _assigned_call(fresh.chooser)
    if call is None or call.target is None:
        return None
    unnamed = [part for part in call.target.items if part.name == "_"]
    for argument in _argument_for(call, "_", fresh.links[-1].name) if len(unnamed) == 1 else ():
        if link := _link_to(scene, stale, argument):
            name = scene.code.new_name(f"{link.name}_resampled")
            return _filled(link, name), [unnamed[0].replace(name)]
    return None


def _link_to(scene: Scene, stale: Lineage, argument: Site) -> Link | None:
    unchanged = [link for link in lineage_of(scene.code, argument).links if not link.steps]
    return next((link for link in stale.links if any(map(link.is_same, unchanged))), None)


def _by_the_same_rows(scene: Scene, fresh: Lineage, stale: Lineage, rows: int) -> _StandIn | None:
    """`X[positions]`, which repeats rows, where nothing has taken the same ones from `y`."""
    code, source = scene.code, fresh.source
    if source is None or not isinstance(source.node, ast.Subscript) or source.holder.attr == "loc" or source.function:
        return None
    key, latest = source.at(source.node.slice), stale.links[0]
    old: Any = scene.namespace.get(latest.name)
    if not _still_holds_the_positions(scene, key, rows) or not is_a(old, "ndarray", "Series", "DataFrame"):
        return None
    if length_of(code.value(_table_of(source))) != len(old) or rows < len(old):
        return None
    by_position = "" if is_a(old, "ndarray") else ".iloc"
    return _filled(latest, f"{latest.name}{by_position}[{key.text}]"), []


def _still_holds_the_positions(scene: Scene, key: Site, rows: int) -> bool:
    if not key.name or not all(writer < key.statement for writer in scene.code.history.writers(key.name)):
        return False
    positions = scene.code.value(key)
    return is_a(positions, "ndarray") and positions.dtype.kind in "iu" and positions.shape == (rows,)


def _filled(link: Link, text: str) -> str:
    return link.template.replace(HOLE, text)


def _uses_together(scene: Scene, new: Site, old: Site) -> list[Site]:
    """The rest of the cell may pair the two again, as in `evaluate` or a report."""
    uses = [old]
    for statement in scene.code.unfinished[1:]:
        if {new.name, old.name} & statement.usage.binds:
            break
        for call in site_of(statement).calls():
            reads_the_new = any(part.text == new.text for argument in call.arguments for part in argument.walk())
            uses += [argument for argument in call.arguments if reads_the_new and argument.text == old.text]
    return uses
