"""One array got new rows, by a split, a filter or oversampling, and the other is still the one from before."""

from __future__ import annotations

import ast
import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from gpudoctor.causes.data.length_mismatch.lineage import HOLE, Lineage, Link, lineage_of
from gpudoctor.core.objects import is_a
from gpudoctor.probes.shapes import length_of
from gpudoctor.source.site import Site, site_of

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene
    from gpudoctor.source.changes import Change


@dataclass(frozen=True)
class Partner:
    code: str  # gives the old array's values for the new rows
    chooser: Site
    changes: list[Change]


def partner_of(scene: Scene, new: Site, old: Site, rows: int) -> Partner | None:
    """What must stand in place of `old` beside `new`, which has so many rows."""
    code = scene.code
    own, stale = lineage_of(code, new), lineage_of(code, old)
    if own.chooser is None or not stale.links or _is_shuffled_in_place(scene, own):
        return None
    variables = {**scene.namespace, **dict(scene.involved("object"))}
    names = [name for name, value in variables.items() if not name.startswith("_") and length_of(value) == rows]
    found = [match for name in names if (match := _from_variable(scene, name, old, own, stale, variables[name]))]
    texts = {text for steps, text in found if steps == min(found)[0]}
    changes: list[Change] = []
    if not texts and (unnamed := _discarded_result(scene, own, stale)):
        texts, changes = {unnamed[0]}, [unnamed[1]]
    texts = texts or _by_the_same_rows(scene, own, stale, rows)
    if not texts and (added := _split_with_the_others(scene, own, stale, old)):
        texts, changes = {added[0]}, added[1]
    if not texts:
        return None
    text = min(texts, key=lambda text: (len(text), text))
    return Partner(text, own.chooser, [*changes, *(use.replace(text) for use in _uses_together(scene, new, old))])


def _from_variable(
    scene: Scene, name: str, use: Site, own: Lineage, stale: Lineage, value: Any
) -> tuple[int, str] | None:
    """How many steps are still to make, and the code, if the variable has the new rows and the old values."""
    other = lineage_of(scene.code, use, name)
    if _is_shuffled_in_place(scene, other):
        return None
    old = scene.code.value(use)
    needs_an_array = is_a(value, "list") and not is_a(old, "list")
    text = f"{scene.code.spell('numpy.array')}({name})" if needs_an_array else name
    for given in _inputs(scene, other, own):
        before = lineage_of(scene.code, given)
        shared = next(((link, same) for link in stale.links for same in before.links if link.is_same(same)), None)
        if shared is None:
            continue
        wanted, had = shared[0].steps, (*shared[1].steps, *other.steps)
        if had == wanted:
            return 0, text
        if not had and _has_its_column(value, shared[0]):
            return 1, _filled(shared[0], text)
    return None


def _inputs(scene: Scene, other: Lineage, own: Lineage) -> list[Site]:
    """The data from which `other` was made, if its rows were chosen together with those of `own`."""
    chooser = other.chooser
    if chooser is None:
        return []
    if other.source and own.source and other.links[-1].name != own.links[-1].name:
        return _twin_inputs(other.source, own.source)
    if chooser != own.chooser:
        return []
    if other.links[-1].name == own.links[-1].name:  # one table holds both
        if is_a(scene.namespace.get(own.links[-1].name), "ndarray"):
            return []
        tables = (part for part in scene.code.upstream(other.source or chooser) if part.name and part.is_loaded)
        return [part for part in tables if is_a(scene.code.value(part), "DataFrame")]
    if isinstance(chooser.node, ast.Assign):
        return _argument_for(chooser.at(chooser.node.value), other.links[-1].name, own.links[-1].name)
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
    return [given for variable, given in pairs if variable.text == item.text]


def _split_with_the_others(scene: Scene, own: Lineage, stale: Lineage, old: Site) -> tuple[str, list[Change]] | None:
    """The name of its part, for an array that was left out of the `train_test_split` of others with its rows."""
    code, chooser = scene.code, own.chooser
    call = chooser.at(chooser.node.value) if chooser and isinstance(chooser.node, ast.Assign) else None
    if call is None or call.callee != "train_test_split" or call.target is None or not old.name:
        return None
    results, writer = call.target.items, stale.links[0].writer
    is_there_already = writer is not None and writer.statement < call.statement
    sources = [link for given in call.positional for link in lineage_of(code, given).links]
    has_its_rows = any(link.is_same(source) for link in stale.links for source in sources)
    if not (is_there_already and has_its_rows) or len(results) != 2 * len(call.positional) or call.function:
        return None
    side = [result.name for result in results].index(own.links[-1].name) % 2
    parts = [code.new_name(f"{old.name}_{split}") for split in ("train", "held_out")]
    changes = [*results[-1].wrap("", f", {', '.join(parts)}"), *call.positional[-1].wrap("", f", {old.name}")]
    return parts[side], changes


def _argument_for(call: Site, result: str, beside: str) -> list[Site]:
    """A call gives its results in the order of its arguments: one of each, or as a split does, two."""
    results = [part.name for part in call.target.items] if call.target else []
    if result not in results or beside not in results:
        return []
    position, own_position = results.index(result), results.index(beside)
    each = 2 if "split" in call.callee and len(results) == 2 * len(call.positional) else 1
    if position % each != own_position % each or position // each >= len(call.arguments):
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


def _discarded_result(scene: Scene, own: Lineage, stale: Lineage) -> tuple[str, Change] | None:
    """`X_res, _ = sampler.fit_resample(X, y)`."""
    chooser = own.chooser
    if chooser is None or not isinstance(chooser.node, ast.Assign):
        return None
    call = chooser.at(chooser.node.value)
    unnamed = [part for part in (call.target.items if call.target else []) if part.name == "_"]
    for given in _argument_for(call, "_", own.links[-1].name) if len(unnamed) == 1 else ():
        if link := _link_to(scene, stale, given):
            name = scene.code.new_name(f"{link.name}_resampled")
            return _filled(link, name), unnamed[0].replace(name)
    return None


def _link_to(scene: Scene, stale: Lineage, given: Site) -> Link | None:
    unchanged = [link for link in lineage_of(scene.code, given).links if not link.steps]
    return next((link for link in stale.links if any(map(link.is_same, unchanged))), None)


def _by_the_same_rows(scene: Scene, own: Lineage, stale: Lineage, rows: int) -> set[str]:
    """`X[positions]`, which repeats rows, where nothing has taken the same ones from `y`."""
    code, source = scene.code, own.source
    if source is None or not isinstance(source.node, ast.Subscript) or source.holder.attr == "loc" or source.function:
        return set()
    key, latest = source.at(source.node.slice), stale.links[0]
    positions = code.value(key)
    old: Any = scene.namespace.get(latest.name)
    is_unchanged = key.name and all(writer < source.statement for writer in code.history.writers(key.name))
    are_positions = is_a(positions, "ndarray") and positions.dtype.kind in "iu" and positions.shape == (rows,)
    if not (is_unchanged and are_positions and is_a(old, "ndarray", "Series", "DataFrame")):
        return set()
    if length_of(code.value(_table_of(source))) != len(old) or rows < len(old):
        return set()
    return {_filled(latest, f"{latest.name}{'' if is_a(old, 'ndarray') else '.iloc'}[{key.text}]")}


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
