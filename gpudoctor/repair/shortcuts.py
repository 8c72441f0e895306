"""Get the result of an edited assignment from that of the old one, without evaluating its right side again."""

from __future__ import annotations

import ast
import copy
from typing import Any

from gpudoctor.source.statement import Statement
from gpudoctor.source.usage import root_of, usage_of


def shortcut_for(old: Statement, new: Statement) -> str:
    """Empty if there is none."""
    before, after = old.node, new.node
    if not (isinstance(before, ast.Assign) and isinstance(after, ast.Assign)) or old.runs_magic:
        return ""
    if len(before.targets) != 1 or len(after.targets) != 1:
        return ""
    if ast.dump(before.value) == ast.dump(after.value):
        return _renaming(before.targets[0], after.targets[0])
    is_same_name = isinstance(before.targets[0], ast.Name) and ast.dump(before.targets[0]) == ast.dump(after.targets[0])
    return _wrapping(before, after) if is_same_name else ""


def _renaming(old: ast.expr, new: ast.expr) -> str:
    """`b, c = c, b` where `a, b, c = f()` became `a, c, b = f()`."""
    olds, news = ([getattr(part, "id", "") for part in getattr(target, "elts", [target])] for target in (old, new))
    if len(olds) != len(news) or "" in olds + news or len(set(olds)) != len(olds):
        return ""
    moved = [(was, now) for was, now in zip(olds, news, strict=True) if was != now]
    return f"{', '.join(now for _, now in moved)} = {', '.join(was for was, _ in moved)}" if moved else ""


def _wrapping(old: ast.Assign, new: ast.Assign) -> str:
    """`x = g(x)` where `x = f()` became `x = g(f())`."""
    name, inner = ast.unparse(old.targets[0]), ast.dump(old.value)
    scopes = (ast.Lambda, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp, ast.IfExp)
    found: list[ast.AST] = []

    class Substitute(ast.NodeTransformer):
        def visit(self, node: ast.AST) -> Any:
            if ast.dump(node) == inner:
                found.append(node)
                return ast.Name("<old>", ast.Load())
            return node if isinstance(node, scopes) else self.generic_visit(node)

    statement = ast.Assign(new.targets, Substitute().visit(copy.deepcopy(new.value)), lineno=1)
    still_reads_it = any(root_of(key) == name for key in usage_of(statement).reads)
    return ast.unparse(statement).replace("<old>", name) if len(found) == 1 and not still_reads_it else ""
