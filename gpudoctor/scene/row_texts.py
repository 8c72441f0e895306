"""The text that an expression has on each pass of a loop or generator, worked out from the tables that it reads.

A collection and its items are not told apart: `df["id"]`, `df["id"][i]` and `row.id` all stand for that column.
"""

from __future__ import annotations

import ast
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from gpudoctor.core.objects import attribute, is_a
from gpudoctor.repair.flow.library import names
from gpudoctor.scan.paths import is_remote
from gpudoctor.scene.data_files import TABLES, matching, path_in, strings_in
from gpudoctor.scene.invocations import helper_around

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene
    from gpudoctor.source.site import Site

_DEEPEST = 60
_MOST_ROWS = 500_000
_SAME_ROWS_METHODS = names(
    "as_posix astype copy decode itertuples numpy reset_index sample sort_values take to_list to_numpy tolist"
)
_SAME_ROWS_FUNCTIONS = names("Path array asarray fspath int list sorted str tqdm tuple")
_SAME_ROWS_ATTRIBUTES = names("at iat iloc loc values")


@dataclass(frozen=True)
class _Texts:
    """A text for each pass. A constant has no loops, and one text."""

    loops: tuple[object, ...]  # what tells the loops apart, the outermost first
    by_pass: dict[tuple[object, ...], str]


class _Unknown(Exception):
    """The texts cannot be had without running the user's code."""


class RowTexts:
    """`owner` is the object that `self` stands for, and `fed` what a pipeline hands to a Python function."""

    def __init__(self, scene: Scene, owner: Any = None, fed: Sequence[str] = ()) -> None:
        self._scene, self._code, self._owner, self._fed = scene, scene.code, owner, fed
        self._depth = 0

    def of(self, site: Site) -> list[str]:
        """Empty if they cannot be known."""
        with suppress(_Unknown, OSError):
            return list(dict.fromkeys(self._texts(site).by_pass.values()))
        return []

    def _texts(self, site: Site) -> _Texts:
        return _as_texts(self._value(site))

    def _value(self, site: Site | None) -> Any:
        """A `_Texts`, a live table or list, or a tuple of those for a loop with several variables."""
        if site is None or self._depth > _DEEPEST or self._scene.budget.spent:
            raise _Unknown
        self._depth += 1
        try:
            return self._evaluate(site)
        finally:
            self._depth -= 1

    def _evaluate(self, site: Site) -> Any:
        match node := site.node:
            case ast.Constant():
                return node.value
            case ast.Name():
                return self._variable(site, node.id)
            case ast.Attribute():
                return self._member(site)
            case ast.Subscript():
                return self._item(self._value(site.holder), site.at(node.slice))
            case ast.ListComp() | ast.GeneratorExp():
                return self._value(site.at(node.elt))
            case ast.BinOp(op=ast.Add()):
                return self._combined(_concatenated, site.at(node.left), site.at(node.right))
            case ast.BinOp(op=ast.Div()):
                return self._combined(os.path.join, site.at(node.left), site.at(node.right))
            case ast.BinOp(op=ast.Mod(), left=ast.Constant(value=str(template))):
                fields = site.at(node.right).items or [site.at(node.right)]
                return self._combined(lambda *texts: template.replace("%d", "%s") % texts, *fields)
            case ast.JoinedStr():
                return self._combined(_concatenated, *map(site.at, node.values))
            case ast.FormattedValue(format_spec=None):
                return self._value(site.at(node.value))
            case ast.Call():
                return self._result(site)
        return self._live(site)

    def _live(self, site: Site) -> Any:
        if (value := self._code.value(site)) is None:
            raise _Unknown
        return value

    def _variable(self, site: Site, name: str) -> Any:
        if name == "self" and self._owner is not None:
            return self._owner
        source = next(iter(self._code.sources(site, name)), None)
        if source is None:
            return self._handed_over(site) if site.function and name in site.function.parameters else self._live(site)
        is_inside = source.function is not None or source.statement is site.statement
        if is_inside and isinstance(source.node, ast.For):
            return _unpacked(source.at(source.node.target), self._value(source.at(source.node.iter)), name)
        if is_inside or isinstance(source.node, ast.expr) or source.statement.status != "done":
            with suppress(_Unknown):
                return self._value(self._code.step(site))
            if not is_a(self._code.value(site), *TABLES):
                raise _Unknown  # a single text would be that of one pass only
        return self._live(site)

    def _handed_over(self, parameter: Site) -> Any:
        """What `column.map(function)` or a pipeline gives the function."""
        function = parameter.function
        assert function is not None
        for call in self._code.calls("map", "apply", "progress_apply"):
            mapped = call.argument("", 0)
            maps_the_function = mapped is not None and self._code.definition(mapped) == function
            if maps_the_function and not is_a(self._code.value(call.receiver), "DatasetV2"):
                with suppress(_Unknown):
                    return self._value(call.receiver)
        if not self._fed or function.parameters[0] != parameter.name:
            raise _Unknown
        return list(self._fed)

    def _member(self, site: Site) -> Any:
        holder = self._value(site.holder)
        if site.attr in _SAME_ROWS_ATTRIBUTES and _is_tabular(holder):
            return holder
        if is_a(holder, "DataFrame"):
            return _column(holder, site.attr)
        if type(holder) is _Texts and site.attr in ("name", "stem"):
            return _mapped(holder, os.path.basename if site.attr == "name" else _stem)
        if (value := attribute(holder, site.attr)) is None or type(value) is property:
            raise _Unknown
        return value

    def _item(self, holder: Any, key: Site) -> Any:
        label = self._code.value(key.items[-1] if key.items else key)
        if is_a(holder, "DataFrame") and type(label) is str:
            return _column(holder, label)
        if is_a(holder, "DataFrame") and key.items and type(label) is int and label < holder.shape[1]:
            return holder.iloc[:, label]
        if type(holder) is dict and isinstance(key.node, ast.Constant) and label in holder:
            return holder[label]
        is_one_row = isinstance(key.node, ast.Constant)
        if not _is_tabular(holder) or is_one_row:
            raise _Unknown
        return holder

    def _result(self, call: Site) -> Any:
        callee, receiver, arguments = call.callee, call.receiver, call.positional
        is_a_method = receiver is not None and not is_a(self._code.value(receiver), "module")
        if source := _same_rows_as(call, is_a_method):
            return self._value(source)
        if callee == "Path" or (callee == "join" and not is_a_method):
            return self._combined(os.path.join, *arguments)
        match callee:
            case "format" if type(template := self._code.value(receiver)) is str:
                return self._combined(lambda *texts: template.replace("{}", "%s") % texts, *arguments)
            case "zip":
                return tuple(map(self._or_none, arguments))
            case "enumerate":
                return None, *map(self._or_none, arguments)
            case "iterrows":
                return None, self._value(receiver)
            case "listdir" | "iterdir" | "glob" | "rglob" | "walk":
                return self._listing(call, is_a_method)
        return self._returned(call)

    def _returned(self, call: Site) -> Any:
        """The result of a helper that puts a path together."""
        around = helper_around(call)
        owner = around.parent if around and call.receiver and call.receiver.name == "self" else None
        helper = owner.method(call.callee) if owner else self._code.definition(call.func)
        results = helper.results if helper and not isinstance(helper.node, ast.ClassDef) else []
        if len(results) != 1:
            raise _Unknown
        return self._value(replace(results[0], caller=call))

    def _or_none(self, site: Site) -> Any:
        with suppress(_Unknown):
            return self._value(site)
        return None

    def _listing(self, call: Site, is_a_method: bool) -> Any:
        folders = [call.receiver] if is_a_method and call.receiver else []
        places = self._combined(os.path.join, *folders, *call.positional[:1])
        if call.callee == "listdir":
            return _spread(places, call, _names_in)
        if call.callee == "iterdir":
            return _spread(places, call, lambda folder: [os.path.join(folder, name) for name in _names_in(folder)])
        if call.callee == "walk":
            roots = _spread(places, call, lambda top: [root for root, _, _ in os.walk(top)])
            return roots, None, _spread(roots, (call, "files"), _files_in)
        if call.callee == "rglob":
            places = _mapped(places, _at_any_depth)
        return _spread(places, call, matching)

    def _combined(self, join: Callable[..., str], *sites: Site) -> _Texts:
        """Join the sites' texts on each pass of the innermost loop. Their loops must be nested."""
        parts = [self._texts(site) for site in sites]
        innermost = max(parts, key=lambda part: len(part.loops), default=None)
        if innermost is None or any(part.loops != innermost.loops[: len(part.loops)] for part in parts):
            raise _Unknown
        try:
            joined = {at: join(*(part.by_pass[at[: len(part.loops)]] for part in parts)) for at in innermost.by_pass}
        except (TypeError, ValueError, KeyError) as error:
            raise _Unknown from error
        return _Texts(innermost.loops, joined)


def _same_rows_as(call: Site, is_a_method: bool) -> Site | None:
    """`x` in `x.tolist()` and `sorted(x)`, whose rows the call only converts or reorders."""
    arguments = call.positional
    if call.callee in _SAME_ROWS_METHODS and is_a_method:
        return call.receiver
    if (call.callee in _SAME_ROWS_FUNCTIONS and len(arguments) == 1) or (call.callee == "array" and arguments):
        return arguments[0]
    return None


def _is_tabular(value: Any) -> bool:
    return type(value) is _Texts or is_a(value, *TABLES)


def _column(table: Any, label: str) -> Any:
    if label not in table.columns or not table.columns.is_unique:
        raise _Unknown
    return table[label]


def _as_texts(value: Any) -> _Texts:
    if type(value) is _Texts:
        return value
    if (text := str(value) if type(value) is int else path_in(value)) is not None:
        return _Texts((), {(): text})
    texts = strings_in(value) or numbers_in(value)
    if not texts or len(texts) > _MOST_ROWS:
        raise _Unknown
    return _Texts((len(texts),), {(row,): text for row, text in enumerate(texts)})


def numbers_in(value: Any) -> list[str]:
    """The whole numbers of a list, array or Series, as text."""
    is_a_column = is_a(value, "Series", "ndarray") and value.ndim == 1 and value.dtype.kind in "iu"
    items = value.tolist() if is_a_column else value
    return list(map(str, items)) if type(items) is list and all(is_a(item, "int", "integer") for item in items) else []


def _unpacked(target: Site, value: Any, name: str) -> Any:
    if target.name == name and value is not None:
        return value
    if type(value) is tuple and len(value) == len(target.items):
        for part, held in zip(target.items, value, strict=True):
            if any(variable.name == name for variable in part.walk()):
                return _unpacked(part, held, name)
    raise _Unknown


def _mapped(texts: _Texts, change: Callable[[str], str]) -> _Texts:
    return _Texts(texts.loops, {at: change(text) for at, text in texts.by_pass.items()})


def _spread(places: _Texts, loop: object, listing: Callable[[str], list[str]]) -> _Texts:
    """One more loop, over what each of these folders or patterns holds."""
    if any(map(is_remote, places.by_pass.values())):
        raise _Unknown
    by_pass = {(*at, entry): entry for at, place in places.by_pass.items() for entry in listing(place)}
    return _Texts((*places.loops, loop), by_pass)


def _at_any_depth(pattern: str) -> str:
    return os.path.join(os.path.dirname(pattern), "**", os.path.basename(pattern))


def _names_in(folder: str) -> list[str]:
    return sorted(os.listdir(folder)) if os.path.isdir(folder) else []


def _files_in(folder: str) -> list[str]:
    return [name for name in _names_in(folder) if os.path.isfile(os.path.join(folder, name))]


def _concatenated(*texts: str) -> str:
    return "".join(texts)


def _stem(path: str) -> str:
    return os.path.splitext(os.path.basename(path))[0]
