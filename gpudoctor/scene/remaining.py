"""The user's code that the failed cell still has to run."""

from __future__ import annotations

import ast

from gpudoctor.repair.code import Code
from gpudoctor.source.site import Site, site_of


def still_to_run(code: Code, kind: type | tuple[type, ...] = ast.expr) -> list[Site]:
    """The nodes of this kind in the rest of the cell, its helpers, and the classes and losses that Keras will call."""
    history = code.history
    statements = {*code.unfinished, *(site.statement for site in code.stack if site.statement.is_definition)}
    for statement in history.leading_to(code.unfinished):
        definitions = history.reach(statement).definitions
        if statement in code.unfinished or site_of(statement).calls("compile"):
            statements.update(definitions)
        else:
            statements.update(it for it in definitions if isinstance(it.node, ast.ClassDef))
    return [site for statement in sorted(statements) for site in site_of(statement).walk(kind)]


def calls_to_come(code: Code, *callees: str) -> list[Site]:
    """The calls to these that went into the failed statement, or that the rest of its cell will make."""
    pending = (call for call in still_to_run(code, ast.Call) if call.callee in callees)
    return list(dict.fromkeys([*code.calls(*callees), *pending]))
