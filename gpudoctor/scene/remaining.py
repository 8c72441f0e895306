"""The user's code that the failed cell still has to run."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from gpudoctor.repair.code import Code
from gpudoctor.source.site import Site, site_of
from gpudoctor.source.statement import Statement

# They keep a function, which Keras calls later.
_KEEPERS = ("compile", "Lambda", "LambdaCallback", "LearningRateScheduler")


def still_to_run(code: Code, kind: type | tuple[type, ...] = ast.expr) -> list[Site]:
    """The nodes of this kind in the rest of the cell, its helpers, and the classes and losses that Keras will call."""
    statements = {*code.unfinished, *_cut_short(code), *_definitions_in_use(code), *_kept_for_later(code)}
    return [site for statement in sorted(statements) for site in site_of(statement).walk(kind)]


def calls_to_come(code: Code, *callees: str) -> list[Site]:
    """The calls to these that went into the failed statement, or that the rest of its cell will make."""
    pending = (call for call in still_to_run(code, ast.Call) if call.callee in callees)
    return list(dict.fromkeys([*code.calls(*callees), *pending]))


def _cut_short(code: Code) -> Iterator[Statement]:
    """The definitions that were running, and all of a module that failed as it was imported."""
    for statement in (site.statement for site in code.stack):
        if statement.is_definition:
            yield statement
        elif statement.cell.written_file:
            yield from code.history.statements(statement.cell)


def _definitions_in_use(code: Code) -> Iterator[Statement]:
    """All that the rest of the cell reaches, and the classes of the objects that were made for it."""
    for statement in code.history.leading_to(code.unfinished):
        for definition in code.history.reach(statement).definitions:
            if statement in code.unfinished or isinstance(definition.node, ast.ClassDef):
                yield definition


def _kept_for_later(code: Code) -> Iterator[Statement]:
    for keeper in code.calls_for_cell(*_KEEPERS):
        sources = {part.statement for argument in keeper.arguments for part in code.upstream(argument)}
        yield from (source for source in sources - {keeper.statement} if source.is_definition)
