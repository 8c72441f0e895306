"""Rewrite the user's loops so that a trial can end them early. Their lines stay where they are."""

from __future__ import annotations

import ast
import copy
import linecache
import types
import warnings
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from gpudoctor.parse.frames import Frame

PASSES = "__gpudoctor_passes__"  # among the built-ins while a trial runs; it takes a loop's items
Rewrite = Callable[[list[ast.stmt]], list[ast.stmt]]


def with_cut_loops(nodes: list[ast.stmt]) -> list[ast.stmt]:
    return [ast.fix_missing_locations(_Cutter().visit(copied(node))) for node in nodes]


def copied(node: Any) -> Any:
    """A deep copy of syntax nodes.

    A traceback gives the shared `Load` node a parent, and then `deepcopy` copies a whole library's file with it.
    """
    if isinstance(node, list):
        return list(map(copied, node))
    if not isinstance(node, ast.AST):
        return node
    return ast.copy_location(type(node)(**{name: copied(value) for name, value in ast.iter_fields(node)}), node)


def cut_loops_in(functions: Iterable[types.FunctionType], rewrite: Rewrite = with_cut_loops) -> None:
    """Rewrite the loops of functions from the user's earlier cells. The snapshot gives them their own code back."""
    compiled: dict[str, dict[tuple[object, ...], types.CodeType]] = {}
    for function in functions:
        code = function.__code__
        if Frame(code.co_filename).is_users:
            if code.co_filename not in compiled:
                compiled[code.co_filename] = _cut_codes(code.co_filename, rewrite)
            cut = compiled[code.co_filename].get(_identity(code))
            function.__code__ = cut or code


def _cut_codes(file: str, rewrite: Rewrite) -> dict[tuple[object, ...], types.CodeType]:
    """For each function in a file that has a loop, its code with the loops cut."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            body = ast.parse("".join(linecache.getlines(file))).body
            plain, cut = (
                compile(ast.Module(nodes, []), file, "exec", dont_inherit=True) for nodes in (body, rewrite(body))
            )
    except (SyntaxError, ValueError):
        return {}
    pairs = zip(_codes_in(plain), _codes_in(cut), strict=False)
    return {
        _identity(old): new
        for old, new in pairs
        if (old.co_name, old.co_firstlineno) == (new.co_name, new.co_firstlineno)
        if any(PASSES in inner.co_names for inner in _codes_in(new))
    }


def _identity(code: types.CodeType) -> tuple[object, ...]:
    """What ties a function to its code in the file, which may have changed since the function was made."""
    return code.co_name, code.co_firstlineno, code.co_names, code.co_varnames, code.co_freevars


def _codes_in(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if type(constant) is types.CodeType:
            yield from _codes_in(constant)


class _Cutter(ast.NodeTransformer):
    def visit_For(self, loop: ast.For) -> ast.stmt:
        self.generic_visit(loop)
        if not _yields(loop):
            loop.iter = _passes(loop.iter, loop.iter, *_counted(loop.iter))
        return loop

    def visit_While(self, loop: ast.While) -> ast.stmt:
        """It becomes `for () in passes(): if not test: break`, which binds no name."""
        self.generic_visit(loop)
        if loop.orelse or _yields(loop):
            return loop
        check = ast.copy_location(ast.If(ast.UnaryOp(ast.Not(), loop.test), [ast.Break()], []), loop.test)
        return ast.copy_location(ast.For(ast.Tuple([], ast.Store()), _passes(loop.test), [check, *loop.body], []), loop)


def _passes(place: ast.expr, *items: ast.expr) -> ast.expr:
    return ast.copy_location(ast.Call(ast.Name(PASSES, ast.Load()), list(items), []), place)


def _counted(items: ast.expr) -> list[ast.expr]:
    """The variable in `enumerate(variable)`, whose length is that of the loop."""
    match items:
        case ast.Call(func=ast.Name(id="enumerate"), args=[ast.Name() as variable, *_]):
            return [copy.copy(variable)]
    return []


def _yields(loop: ast.stmt) -> bool:
    """Whether the loop yields. Such a loop feeds the training, and must last as long as that does."""
    return any(isinstance(node, ast.Yield | ast.YieldFrom) for node in ast.walk(loop))
