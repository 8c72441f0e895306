"""A generator counts rows from 0, but pandas looks them up by the labels that a split or a filter has left."""

from __future__ import annotations

import ast
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from gpudoctor.causes.cause import Finding
from gpudoctor.core.objects import is_a, members_of
from gpudoctor.core.wording import count, listing
from gpudoctor.edits.data import then
from gpudoctor.probes.shapes import length_of
from gpudoctor.scene.batch_sources import batch_sources, is_made_by
from gpudoctor.scene.invocations import argument_of, callers_of, invocations, passed_for, value_for_caller

if TYPE_CHECKING:
    from gpudoctor.repair.code import Code
    from gpudoctor.scene.callbacks import Callback
    from gpudoctor.scene.scene import Scene
    from gpudoctor.source.changes import Change
    from gpudoctor.source.site import Site

_RENUMBER = ".reset_index(drop=True)"
_LONGEST_TRAIL = 20
_COUNTING = ("range", "arange", "randint", "len")
_PASS_ON = ("array", "asarray", "choice", "copy", "int", "list", "permutation", "shuffle", "to_numpy", "tolist")
_FAILED_LOOKUP = ("KeyError", "out-of-bounds", "is out of bounds")


@dataclass(frozen=True, eq=False)
class _Lookup:
    site: Site  # such as `self.df["path"][i]`
    root: Site  # `self.df`
    table: Any  # its value
    takes_columns: bool  # `table[rows]`, which pandas reads as a list of columns


def find_row_lookup(scene: Scene, callback: Callback) -> Finding | None:
    if not scene.report.has(*_FAILED_LOOKUP):
        return None
    scope, lines = callback.scope, callback.failed_lines(scene)
    lookups = _lookups(scene, scope, lines)
    running = (lookup for line in lines for lookup in lookups if line in lookup.site.ancestors())
    failed = next(running, None)
    if failed is None:
        return None
    name = scene.code.name_of(failed.table) or failed.root.text
    labels = listing(failed.table.index[:3].tolist())
    if failed.takes_columns:
        reason = f"`{failed.site.text}` asks for columns, not rows, as `{name}` is a DataFrame."
    else:
        reason = (
            f"`{failed.site.text}` mixes up positions and labels: the index of `{name}` "
            f"does not count its {count(len(failed.table), 'row')}, but starts with {labels}."
        )
    for_each = [_by_position(scene.code, scope, lookup) for lookup in lookups]
    changes = [change for lookup_changes in for_each for change in lookup_changes]
    is_safe = all(for_each) and not _reads_a_longer_array(scene, scope, lookups)
    fix = scene.code.fix("Take the rows by their position, and run again", dict.fromkeys(changes)) if is_safe else None
    return Finding(evidence=[reason], fixes=[fix], set_in=failed.site.location, probed=True)


def _lookups(scene: Scene, scope: Site, failed_lines: list[Site]) -> list[_Lookup]:
    """Each one that goes wrong for one of the tables that reach it."""
    lookups = []
    for site in _varying_subscripts(scope):
        root, is_by_label, is_bare = _root_of(site)
        mixes_them_up = _kind_of_key(scene.code, scope, _row_key(site)) == ("positions" if is_by_label else "labels")
        for table in _values(scene, scope, root):
            takes_columns = is_bare and is_a(table, "DataFrame")
            is_running = any(line in site.ancestors() for line in failed_lines)
            if takes_columns and (not is_running or _names_columns(scene, scope, site)):
                continue
            if takes_columns or (mixes_them_up and _has_other_labels(table)):
                lookups.append(_Lookup(site, root, table, takes_columns))
    return lookups


def _varying_subscripts(scope: Site) -> list[Site]:
    """Those whose key is neither written out nor a slice, and that are not the column in `df[column][row]`."""
    subscripts = (site for site in scope.walk(ast.Subscript) if site.is_loaded)
    return [site for site in subscripts if not isinstance(_row_key(site).node, ast.Constant | ast.Slice | ast.List)]


def _row_key(site: Site) -> Site:
    assert isinstance(site.node, ast.Subscript)
    key = site.at(site.node.slice)
    return key.items[0] if isinstance(key.node, ast.Tuple) and key.items else key


def _kind_of_key(code: Code, scope: Site, key: Site | None) -> Literal["positions", "labels", ""]:
    """Empty for keys that come from elsewhere: they may be real ids, which other numbers would not find."""
    for _ in range(_LONGEST_TRAIL):
        if key is None or (key.attr == "index" and scope not in key.ancestors()):
            break
        is_batch_number = key.function_name == "__getitem__" and key.function and key.name in key.function.parameters
        if key.callee in _COUNTING or is_batch_number:
            return "positions"
        if key.attr == "index":
            return "labels"
        key = _earlier(code, key)
    return ""


def _earlier(code: Code, key: Site) -> Site | None:
    """Where the numbers of a key come from."""
    node = key.node
    source = next(iter(code.sources(key, key.name)), None) if key.name else None
    if source and isinstance(source.node, ast.For):
        items = source.at(source.node.iter)
        return items.argument("", 0) if items.callee == "enumerate" else items
    if isinstance(node, ast.BinOp):
        return key.at(node.left)
    if isinstance(node, ast.ListComp):
        return key.at(node.elt)
    if isinstance(node, ast.Subscript) or key.attr == "values":
        return key.holder
    if key.callee in _PASS_ON:
        return key.argument("", 0) or key.receiver
    return code.step(key)


def _root_of(site: Site) -> tuple[Site, bool, bool]:
    """The variable or member that is looked into, whether that goes by labels, and whether no step lies between."""
    root, steps = site.holder, []
    while root.holder != root and root.holder.name != "self":
        steps.append(root.attr)
        root = root.holder
    return root, not {"iloc", "iat", "values"} & set(steps), not steps


def _values(scene: Scene, scope: Site, root: Site) -> list[Any]:
    if root.attr:
        sources = (source for source in batch_sources(scene) if is_made_by(source, scope))
        return [members_of(source).get(root.attr) for source in sources]
    return [value_for_caller(scene.code, reached) for reached in invocations(scene.code, root) or [root]]


def _has_other_labels(table: Any) -> bool:
    is_numbered = is_a(table, "DataFrame", "Series") and table.index.dtype.kind in "iu"
    return is_numbered and table.index.tolist() != list(range(len(table)))


def _names_columns(scene: Scene, scope: Site, site: Site) -> bool:
    """Only the error shows that `table[key]` is given rows."""
    keys = [key for key in _values(scene, scope, _row_key(site)) if key is not None]
    is_a_label = any(type(key) is str or (type(key) is list and set(map(type, key)) == {str}) for key in keys)
    return is_a_label or not scene.report.has("are in the [columns]")


def _reads_a_longer_array(scene: Scene, scope: Site, lookups: list[_Lookup]) -> bool:
    """Then the labels may be what pairs the table's rows with those of the array."""
    keys = {_row_key(lookup.site).text for lookup in lookups}
    longest = max(len(lookup.table) for lookup in lookups)
    roots = (_root_of(site)[0] for site in _varying_subscripts(scope) if _row_key(site).text in keys)
    looked_up = {lookup.root.text for lookup in lookups}
    others = (value for root in roots if root.text not in looked_up for value in _values(scene, scope, root))
    return any((length_of(value) or 0) > longest for value in others)


def _by_position(code: Code, scope: Site, lookup: _Lookup) -> list[Change]:
    """Change the table as the generator takes it. The user's own keeps its index, which other code may need."""
    step = ".to_numpy()" if lookup.takes_columns else _RENUMBER
    if not lookup.root.attr:
        passed = [passed_for(code, reached) for reached in invocations(code, lookup.root)]
        return [] if lookup.root in passed else _at_the_callers(code, passed, step)
    constructor = scope.method("__init__")
    return _change_the_member(code, constructor, lookup, step) if constructor else []


def _change_the_member(code: Code, constructor: Site, lookup: _Lookup, step: str) -> list[Change]:
    """Where the constructor stores it, or else where the constructor is called."""
    stored = _assigned(constructor, lookup.root.text)
    if stored is None:
        return []
    parameter = next((part for part in stored.walk(ast.Name) if part.name in constructor.parameters), None)
    takes_any_array = stored == parameter and (lookup.takes_columns or _may_be_no_table(lookup))
    reads_its_labels = parameter and f"{parameter.text}.index" in constructor.text
    if parameter and (takes_any_array or reads_its_labels):
        position = constructor.parameters.index(parameter.text)
        arguments = (argument_of(code, call, parameter.text, position) for call in callers_of(code, constructor))
        return _at_the_callers(code, list(filter(None, arguments)), step)
    return then(stored, step)


def _may_be_no_table(lookup: _Lookup) -> bool:
    """`self.labels[i]` works on a list too, and another caller may pass one, or None."""
    return lookup.site.holder == lookup.root


def _assigned(constructor: Site, member: str) -> Site | None:
    values = []
    for statement in constructor.walk(ast.Assign):
        assert isinstance(statement.node, ast.Assign)
        target, value = statement.at(statement.node.targets[0]), statement.at(statement.node.value)
        pairs = zip(target.items, value.items, strict=False) if target.items else [(target, value)]
        values += [part for name, part in pairs if name.text == member]
    return values[-1] if values else None


def _at_the_callers(code: Code, arguments: list[Site], step: str) -> list[Change]:
    return [change for argument in arguments if _is_a_table(code, argument) for change in then(argument, step)]


def _is_a_table(code: Code, site: Site) -> bool:
    """By its value, or for `table.iloc[rows]` and the like by what it is taken from."""
    if (value := code.value(site)) is not None:
        return is_a(value, "DataFrame", "Series")
    if site.attr == "values" or site.callee not in ("", "copy", "sample", "query", "drop"):
        return False
    if site.holder.attr in ("iloc", "loc"):
        return True
    earlier = site.receiver or (site.holder if site.holder != site else code.step(site))
    return earlier is not None and _is_a_table(code, earlier)
