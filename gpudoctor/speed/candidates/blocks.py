"""Runs of statements: the names that go into and out of them, and their text."""

from __future__ import annotations

import ast
import textwrap
from collections.abc import Iterable, Sequence

from gpudoctor.source.changes import Change, Replace
from gpudoctor.source.site import Site
from gpudoctor.source.usage import Function, parameters_of, root_of, usage_of

LOOPS = (ast.For, ast.While)


def body_of(holder: Site) -> list[Site]:
    """The statements of a function or loop, without a docstring."""
    body = getattr(holder.node, "body", [])
    has_a_docstring = isinstance(holder.node, ast.FunctionDef) and ast.get_docstring(holder.node) is not None
    return [holder.at(node) for node in body[has_a_docstring:]] if isinstance(body, list) else []


def statement_of(site: Site) -> Site:
    return next(each for each in [site, *site.ancestors()] if isinstance(each.node, ast.stmt))


def numpy_call_on(site: Site) -> Site | None:
    """The `x.numpy()` of which this is the `x`."""
    return site.parent.called_in if site.parent and site.parent.attr == "numpy" else None


def loaded(sites: Iterable[Site]) -> list[str]:
    """The names that they mention, in order, which includes those that `+=` reads."""
    names = (name for site in sites for name in site.walk(ast.Name))
    return list(dict.fromkeys(name.name or "" for name in names if name.is_loaded or _is_augmented(name)))


def _is_augmented(name: Site) -> bool:
    return name.parent is not None and isinstance(name.parent.node, ast.AugAssign)


def stored(sites: Iterable[Site]) -> list[str]:
    """The names that they bind in their own scope, in order."""
    names: dict[str, None] = {}
    for site in sites:
        binds = usage_of(site.node if isinstance(site.node, ast.stmt) else ast.Expr(site.node)).binds
        own = [name.name or "" for name in site.walk(ast.Name) if name.is_stored]
        augmented = [name.name or "" for name in site.walk(ast.Name) if name.is_stored and _is_augmented(name)]
        names |= dict.fromkeys([*(name for name in own if name in binds or name in augmented), *sorted(binds)])
    return list(names)


def needed(statements: Sequence[Site]) -> list[str]:
    """The names whose earlier values they may read."""
    reads, bound = set[str](), set[str]()
    for statement in statements:
        node = statement.node if isinstance(statement.node, ast.stmt) else ast.Expr(statement.node)
        usage = usage_of(node)
        reads |= set(map(root_of, usage.reads | usage.deferred_reads)) - bound
        if isinstance(node, ast.If | ast.Try):  # one branch may read what only another binds
            reads |= _read_in_a_branch(statement) - bound
            bound |= _bound_in_each_branch(statement)
        else:
            bound |= usage.binds
    return [name for name in loaded(statements) if name in reads]


def handed_in(statements: Sequence[Site]) -> list[str]:
    """The names that they need, and those that they may leave as they were, in a branch that does not run."""
    bound, maybe = set[str](), []
    for statement in statements:
        is_a_branch = isinstance(statement.node, ast.If)
        surely = _bound_in_each_branch(statement) if is_a_branch else set(stored([statement]))
        maybe += [name for name in stored([statement]) if name not in surely | bound]
        bound |= surely
    return list(dict.fromkeys([*needed(statements), *maybe]))


def _branches(statement: Site) -> list[list[Site]]:
    return [[statement.at(node) for node in getattr(statement.node, field, [])] for field in ("body", "orelse")]


def _read_in_a_branch(statement: Site) -> set[str]:
    return {name for branch in _branches(statement) for name in needed(branch)}


def _bound_in_each_branch(statement: Site) -> set[str]:
    first, second = (set(stored(branch)) for branch in _branches(statement))
    return first & second


def locals_of(site: Site) -> set[str]:
    """The parameters and variables of the functions and comprehensions around a site, and of itself."""
    names: set[str] = set()
    for scope in [site, *site.ancestors()]:
        if isinstance(scope.node, Function):
            declared = {name for each in scope.walk(ast.Global) for name in getattr(each.node, "names", ())}
            names |= {each.arg for each in parameters_of(scope.node)} | (set(stored(body_of(scope))) - declared)
        for generator in getattr(scope.node, "generators", ()):
            names |= {name.name or "" for name in scope.at(generator.target).walk(ast.Name)}
    return names


def loops_around(site: Site) -> list[Site]:
    """Those in its own function, innermost first."""
    return [each for each in site.ancestors() if isinstance(each.node, LOOPS) and each.function == site.function]


def text_of(statements: Sequence[Site], replacements: Sequence[tuple[Site, str]] = ()) -> str:
    """Neighbouring statements, with the comments between them, moved to the left margin."""
    cell = statements[0].statement.cell
    start, end = _span(statements)
    text, position = "", start
    for (first, last), new in sorted((cell.span(site.node), new) for site, new in replacements):
        if position <= first and last <= end:
            text, position = text + cell.source[position:first] + new, last
    line = cell.lines[statements[0].node.lineno - 1]
    indent = line[: len(line) - len(line.lstrip())]
    lines = (text + cell.source[position:end]).split("\n")
    return "\n".join([lines[0], *(each.removeprefix(indent) for each in lines[1:])])


def _span(statements: Sequence[Site]) -> tuple[int, int]:
    cell = statements[0].statement.cell
    decorators = getattr(statements[0].node, "decorator_list", None)
    start = cell.span(decorators[0])[0] - 1 if decorators else cell.span(statements[0].node)[0]
    return start, cell.span(statements[-1].node)[1]


def replaced(statements: Sequence[Site], text: str) -> Change:
    """Put other statements in the place of these neighbours, which lie in one top-level statement."""
    first = statements[0]
    line = first.statement.cell.lines[first.node.lineno - 1]
    indent = line[: len(line) - len(line.lstrip())]
    whole = textwrap.indent(text, indent).lstrip()
    return Replace(first.statement, *_span(statements), whole, first.location)


def function_text(name: str, parameters: Iterable[str], *body: str, decorator: str = "") -> str:
    head = f"@{decorator}\n" * bool(decorator) + f"def {name}({', '.join(parameters)}):\n"
    return head + textwrap.indent("\n".join(filter(None, body)), "    ")


def can_be_moved(statements: Sequence[Site]) -> bool:
    """A change of indent would change a string of several lines, and statements that share a line cannot be cut."""
    texts = (part for statement in statements for part in statement.walk((ast.Constant, ast.JoinedStr)))
    return statements[0].starts_its_line and not any("\n" in text.text for text in texts)
