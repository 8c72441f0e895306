"""Changes to the user's `def` and `class` statements."""

from __future__ import annotations

import ast
import textwrap

from gpudoctor.source.changes import Change, Replace
from gpudoctor.source.site import Site


def in_init(owner: Site, lines: str) -> list[Change]:
    """Add statements to the end of a class's `__init__`, which it gets if it has none."""
    init = owner.method("__init__")
    if init is None:
        body = textwrap.indent(f"super().__init__(**kwargs)\n{lines}", "    ")
        first = next(site for site in owner.walk(ast.FunctionDef) if site.parent == owner)
        line = min(part.lineno for part in [first.node, *getattr(first.node, "decorator_list", ())])
        start = owner.statement.cell.line_span(line, line)[0]
        method = textwrap.indent(f"def __init__(self, **kwargs):\n{body}\n\n", " " * first.node.col_offset)
        return [Replace(owner.statement, start, start, method, first.location)]
    assert isinstance(init.node, ast.FunctionDef)
    last = init.at(init.node.body[-1])
    return last.wrap("", "\n" + textwrap.indent(lines, " " * init.node.body[0].col_offset))


def without_decorator(decorator: Site) -> Change:
    start, end = decorator.statement.cell.line_span(decorator.node.lineno, decorator.node.end_lineno or 0)
    return Replace(decorator.statement, start, end + 1, "", decorator.location)
