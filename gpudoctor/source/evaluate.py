"""The value of a simple expression, found without running any of the user's code."""

from __future__ import annotations

import ast
import operator
import os
from collections.abc import Callable
from typing import Any

from gpudoctor.core.objects import attribute, is_a, package_of

_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.USub: operator.neg,
}
_PURE_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{function.__name__: function for function in (int, float, str, list, tuple, sorted, min, max)},
    "os.path.join": os.path.join,
}
_MISSING = object()


class Unknowable(Exception):
    """The value cannot be had without running code."""


def evaluate(node: ast.AST, look_up: Callable[[ast.Name], Any]) -> Any:
    """The value of an expression, whose names `look_up` resolves. Raises `Unknowable`."""
    try:
        return _Evaluator(look_up).value(node)
    except (LookupError, TypeError, ValueError, ArithmeticError) as error:
        raise Unknowable from error


class _Evaluator:
    def __init__(self, look_up: Callable[[ast.Name], Any]) -> None:
        self._look_up = look_up

    def value(self, node: ast.AST) -> Any:
        match node:
            case ast.Constant():
                return node.value
            case ast.Name():
                return self._look_up(node)
            case ast.Attribute():
                return _attribute(self.value(node.value), node.attr)
            case ast.Subscript():
                return _item(self.value(node.value), self.value(node.slice))
            case ast.Slice():
                return slice(*(bound and self.value(bound) for bound in (node.lower, node.upper, node.step)))
            case ast.Tuple():
                return tuple(self._items(node.elts))
            case ast.List():
                return self._items(node.elts)
            case ast.Dict() if all(node.keys):
                return self._dict(node)
            case ast.BinOp() if type(node.op) in _OPERATORS:
                return _OPERATORS[type(node.op)](self._operand(node.left), self._operand(node.right))
            case ast.UnaryOp() if type(node.op) in _OPERATORS:
                return _OPERATORS[type(node.op)](self._operand(node.operand))
            case ast.JoinedStr():
                return "".join(map(self.value, node.values))
            case ast.FormattedValue(conversion=-1):
                return format(self._operand(node.value), self.value(node.format_spec) if node.format_spec else "")
            case ast.Call(func=ast.Name(id="len"), args=[sized]):
                return len(_library_data(self.value(sized)))
            case ast.Call(keywords=[]) if ast.unparse(node.func) in _PURE_FUNCTIONS:
                return _PURE_FUNCTIONS[ast.unparse(node.func)](*map(self._operand, node.args))
        raise Unknowable

    def _operand(self, node: ast.expr) -> Any:
        return _plain(self.value(node))

    def _items(self, nodes: list[ast.expr]) -> list[Any]:
        items: list[Any] = []
        for node in nodes:
            items.extend(self._operand(node.value) if isinstance(node, ast.Starred) else [self.value(node)])
        return items

    def _dict(self, node: ast.Dict) -> dict[Any, Any]:
        entries = zip(node.keys, node.values, strict=True)
        return {self._operand(key): self.value(value) for key, value in entries if key}


def _attribute(holder: Any, name: str) -> Any:
    found = attribute(holder, name, _MISSING)
    if found is _MISSING and is_a(holder, "DataFrame"):
        return _item(holder, name)
    if found is _MISSING or type(found) is property:
        raise Unknowable
    return found


def _item(holder: Any, key: Any) -> Any:
    parts = key if type(key) is tuple else (key,)
    if is_a(holder, "ndarray") and not all(type(part) in (int, slice, type(None), type(...)) for part in parts):
        raise Unknowable  # it would be a copy
    return _library_data(holder)[key if is_a(key, "Index") else _plain(key)]


def _library_data(value: Any) -> Any:
    if type(value) in (list, tuple, dict, str, set, range) or package_of(type(value)) in ("numpy", "pandas"):
        return value
    raise Unknowable


def _plain(value: Any) -> Any:
    """The value, if no operator on it can run the user's code."""
    if type(value) in (list, tuple):
        return type(value)(_plain(item) for item in value)
    simple = type(value) in (int, float, str, bool, slice, type(None), type(...))
    if simple or is_a(value, "generic") or package_of(type(value)) == "pathlib":
        return value
    raise Unknowable
