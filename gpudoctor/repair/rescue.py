"""Runs the rest of a helper or a loop, on the variables that its frames still hold."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

from gpudoctor.core.objects import is_a
from gpudoctor.repair.guard import Stopped
from gpudoctor.repair.resume import Continuation


class Rescue:
    """The code that `resume.py` writes calls this."""

    def __init__(self, rest: Continuation, variables: Sequence[Mapping[str, Any]], namespace: dict[str, Any]) -> None:
        """`variables` are the locals of each level."""
        self._rest, self._variables, self._namespace = rest, variables, namespace
        self._items: dict[str, Iterator[Any]] = {}

    def finish(self, depth: int, /, **afresh: Any) -> Any:
        __tracebackhide__ = True
        level, variables = self._rest.levels[depth], {**self._variables[depth], **afresh}
        (function,) = ast.parse(f"def {level.name}({', '.join(variables)}): pass").body
        assert isinstance(function, ast.FunctionDef)
        function.body = self._rest.rests[depth] or function.body
        module = ast.Module([ast.copy_location(function, level.root)], [])
        defined: dict[str, Any] = {}
        exec(compile(ast.fix_missing_locations(module), level.cell.file, "exec"), self._namespace, defined)
        return defined[level.name](**variables)

    def seek(self, key: str, items: Iterable[Any], current: Any, including: bool) -> None:
        """Go through the items of a loop up to the one at which it failed."""
        remaining = iter(items)
        for item in remaining:
            if _is_same(item, current):
                self._items[key] = chain([item] * including, remaining)
                return
        raise Stopped("the loop that failed no longer goes through the same items")

    def rest(self, key: str) -> Iterator[Any]:
        return self._items.pop(key)


def _is_same(item: Any, current: Any) -> bool:
    if item is current:
        return True
    if type(current) is tuple:
        parts = list(item) if is_a(item, "tuple", "list", "ndarray") else []
        return len(parts) == len(current) and all(map(_is_same, parts, current))
    if type(item) is not type(current):
        return False
    if is_a(item, "ndarray"):
        return item.shape == current.shape and bool((item == current).all())
    return bool(item.equals(current) if is_a(item, "DataFrame", "Series", "Index") else item == current)
