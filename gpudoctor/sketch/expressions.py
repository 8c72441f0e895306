"""The values of expressions, as far as they can be had without running the user's code."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable, Iterator
from typing import Any

from gpudoctor.core.objects import attribute, is_a
from gpudoctor.probes.library import is_library_module, member
from gpudoctor.sketch import computing
from gpudoctor.sketch.memory import Memory, holds_settings
from gpudoctor.sketch.networks import Networks, is_keras_object
from gpudoctor.sketch.values import UNKNOWN, Refusal, Scope, Shaped, is_array, is_plain

_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.USub: operator.neg,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.Invert: operator.invert,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.In: lambda item, holder: item in holder,
    ast.NotIn: lambda item, holder: item not in holder,
}
_MOST_PASSES = 2000


class Expressions:
    """The reader of statements fills in calls, functions and assignment."""

    def __init__(self, memory: Memory, networks: Networks) -> None:
        self.memory, self.networks = memory, networks
        self.scope: Scope | None = None
        self.knows_every_name = True

    def call(self, node: ast.Call) -> Any:
        raise NotImplementedError

    def helper(self, node: ast.FunctionDef | ast.Lambda) -> Any:
        raise NotImplementedError

    def assign(self, target: ast.expr, value: Any) -> None:
        raise NotImplementedError

    def skip(self, *nodes: ast.AST) -> None:
        raise NotImplementedError

    def value(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant():
                return node.value
            case ast.Name():
                return self._named(node.id)
            case ast.Attribute():
                return self.attribute_of(self.value(node.value), node.attr)
            case ast.Subscript():
                return self._item(self.value(node.value), self.value(node.slice))
            case ast.Slice():
                return self._slice(node)
            case ast.Tuple() | ast.List():
                return self._sequence(node)
            case ast.Dict():
                return self._dict(node)
            case ast.JoinedStr():
                return self._text(node)
            case ast.FormattedValue(conversion=-1, format_spec=None):
                held = self.value(node.value)
                return str(held) if type(held) in (int, float, str) else UNKNOWN
            case ast.ListComp() | ast.DictComp():
                return self._comprehension(node)
            case ast.Lambda():
                return self.helper(node)
            case ast.Call():
                return self.call(node)
        return self._operation(node)

    def _operation(self, node: ast.expr) -> Any:
        """Arithmetic, a comparison or a choice. An expression of any other kind is unknown."""
        match node:
            case ast.BinOp():
                return self.operate(node.op, self.value(node.left), self.value(node.right))
            case ast.UnaryOp(op=ast.Not()):
                truth = self.truth(node.operand)
                return UNKNOWN if truth is None else not truth
            case ast.UnaryOp():
                return self.operate(node.op, self.value(node.operand))
            case ast.Compare(ops=[comparison], comparators=[right]):
                return self.operate(comparison, self.value(node.left), self.value(right))
            case ast.BoolOp():
                return self._either(node)
            case ast.IfExp() if (truth := self.truth(node.test)) is not None:
                return self.value(node.body if truth else node.orelse)
        self.skip(node)
        return UNKNOWN

    def truth(self, node: ast.expr) -> bool | None:
        return _truth_of(self.value(node))

    def spread(self, nodes: list[ast.expr]) -> list[Any] | None:
        """The values of arguments or items. None if a starred one has an unknown length."""
        groups = [
            items_of(self.value(node.value)) if isinstance(node, ast.Starred) else [self.value(node)] for node in nodes
        ]
        return None if any(group is None for group in groups) else [item for group in groups for item in group or ()]

    def operate(self, op: ast.AST, *operands: Any) -> Any:
        if isinstance(op, ast.Is | ast.IsNot):
            is_sure = not any(operand is UNKNOWN for operand in operands)
            return (operands[0] is operands[1]) == isinstance(op, ast.Is) if is_sure else UNKNOWN
        if type(op) not in _OPERATORS:
            return UNKNOWN
        if any(is_a(operand, "KerasTensor") for operand in operands):
            return self.networks.apply(_OPERATORS[type(op)], list(operands), {})
        return computing.operate(_OPERATORS[type(op)], *operands)

    def attribute_of(self, holder: Any, name: str) -> Any:
        if is_library_module(holder):
            held = member(holder, name)
            return UNKNOWN if held is None and name != "newaxis" else held
        if is_keras_object(holder):
            return self.memory.current(self.networks.attribute_of(holder, name))
        if type(holder) is Shaped:
            return holder.attribute(name)
        if is_array(holder) or is_a(holder, "CategoricalAccessor"):
            return computing.attribute_of(holder, name)
        is_readable = is_a(holder, "module", "type", "DatasetV2", "Iterator") or computing.is_a_tool(holder)
        found: Any = attribute(holder, name, UNKNOWN) if is_readable or holds_settings(holder) else UNKNOWN
        if is_a(found, "staticmethod"):
            return found.__func__
        is_a_method = is_a(found, "function") and not is_a(holder, "module", "type")
        return UNKNOWN if is_a_method or is_a(found, "property", "classmethod") else self.memory.current(found)

    def _named(self, name: str) -> Any:
        try:
            return self.memory.read(name, self.scope)
        except KeyError:
            if self.knows_every_name:
                raise Refusal(NameError(f"name {name!r} is not defined")) from None
            return UNKNOWN

    def _item(self, holder: Any, key: Any) -> Any:
        if is_a(holder, "KerasTensor"):
            return self.networks.apply(operator.getitem, [holder, key], {})
        if type(holder) is Shaped:
            return holder if type(key) is slice else UNKNOWN
        return self.memory.current(computing.item_of(holder, key))

    def _slice(self, node: ast.Slice) -> Any:
        bounds = [bound and self.value(bound) for bound in (node.lower, node.upper, node.step)]
        return slice(*bounds) if is_plain(bounds) else UNKNOWN

    def _sequence(self, node: ast.Tuple | ast.List) -> Any:
        items = self.spread(node.elts)
        if items is None:
            return UNKNOWN
        return tuple(items) if isinstance(node, ast.Tuple) else items

    def _text(self, node: ast.JoinedStr) -> Any:
        parts = [self.value(part) for part in node.values]
        return "".join(parts) if is_plain(parts) else UNKNOWN

    def _dict(self, node: ast.Dict) -> Any:
        pairs = [(key and self.value(key), self.value(held)) for key, held in zip(node.keys, node.values, strict=True)]
        is_written_out = all(node.keys) and all(type(key) in (int, str, float, bool) for key, _ in pairs)
        return dict(pairs) if is_written_out else UNKNOWN

    def _either(self, node: ast.BoolOp) -> Any:
        for position, part in enumerate(node.values[:-1]):
            found = self.value(part)
            if (truth := _truth_of(found)) is None:
                self.skip(*node.values[position + 1 :])
                return UNKNOWN
            if truth == isinstance(node.op, ast.Or):
                return found
        return self.value(node.values[-1])

    def _comprehension(self, node: ast.ListComp | ast.DictComp) -> Any:
        parts = [node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt]
        outer, self.scope = self.scope, Scope("", self.scope)
        try:
            passes = [(is_sure, [self.value(part) for part in parts]) for is_sure in self._passes(node.generators)]
        finally:
            self.scope = outer
        if not all(is_sure for is_sure, _ in passes):
            return UNKNOWN
        if not isinstance(node, ast.DictComp):
            return [item for _, (item,) in passes]
        return {key: held for _, (key, held) in passes} if is_plain([pair[0] for _, pair in passes]) else UNKNOWN

    def _passes(self, loops: list[ast.comprehension]) -> Iterator[bool]:
        """Bind the targets for each pass, and say whether it is known to be one."""
        if not loops:
            yield True
            return
        items = items_of(self.value(loops[0].iter))
        for item in [UNKNOWN] if items is None else items:
            self.assign(loops[0].target, item)
            tests = [self.truth(test) for test in loops[0].ifs]
            if False not in tests:
                yield from (is_sure and items is not None and all(tests) for is_sure in self._passes(loops[1:]))


def items_of(value: Any) -> list[Any] | None:
    """What a loop over it would get, if that is known and few enough."""
    has_rows = is_a(value, "ndarray", "Series", "Index", "DataFrame") and is_array(value) and value.ndim
    is_a_sequence = type(value) in (list, tuple, dict, range, str) or has_rows
    length = len(value.columns if is_a(value, "DataFrame") else value) if is_a_sequence else None
    return list(value) if length is not None and length <= _MOST_PASSES else None


def _truth_of(value: Any) -> bool | None:
    is_sure = type(value) in (bool, int, float, str, list, tuple, dict, type(None)) or is_a(value, "generic", "module")
    return bool(value) if is_sure else None
