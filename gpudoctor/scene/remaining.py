"""The user's code that the failed cell still has to run."""

from __future__ import annotations

import ast

from gpudoctor.repair.code import Code
from gpudoctor.source.site import Site, site_of

# They keep a function, which Keras calls later.
_KEEPERS = ("compile", "Lambda", "LambdaCallback", "LearningRateScheduler")


def still_to_run(code: Code, kind: type | tuple[type, ...] = ast.expr) -> list[Site]:
    """The nodes of this kind in the rest of the cell, its helpers, and the classes and losses that Keras will call."""
    history = code.history
    statements = {*code.unfinished, *(site.statement for site in code.stack if site.statement.is_definition)}
    for site in code.stack:  # a module that fails as it is imported has yet to run to its end
        if site.statement.cell.written_file and not site.statement.is_definition:
            statements.update(history.statements(site.statement.cell))
    for statement in history.leading_to(code.unfinished):
        definitions = history.reach(statement).definitions
        is_unfinished = statement in code.unfinished
        statements.update(each for each in definitions if is_unfinished or isinstance(each.node, ast.ClassDef))
    for keeper in code.calls_for_cell(*_KEEPERS):
        sources = {part.statement for argument in keeper.arguments for part in code.upstream(argument)}
        statements.update(source for source in sources - {keeper.statement} if source.is_definition)
    return [site for statement in sorted(statements) for site in site_of(statement).walk(kind)]


def calls_to_come(code: Code, *callees: str) -> list[Site]:
    """The calls to these that went into the failed statement, or that the rest of its cell will make."""
    pending = (call for call in still_to_run(code, ast.Call) if call.callee in callees)
    return list(dict.fromkeys([*code.calls(*callees), *pending]))
