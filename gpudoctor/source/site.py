"""A place in the user's source, and the changes that can be made there."""

from __future__ import annotations

import ast
import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from gpudoctor.core.diagnosis import Location
from gpudoctor.source.changes import Change, Insert, Replace
from gpudoctor.source.history import location_of
from gpudoctor.source.statement import Definition, Statement
from gpudoctor.source.usage import Function, callee_of, has_star, parameters_of

_LONGEST_NAME = 40
_PLAIN_STRING = re.compile(r"""(['"])([^'"\\]*)\1""")
_NEEDS_NO_BRACKETS = ast.Name | ast.Attribute | ast.Subscript | ast.Call | ast.List | ast.ListComp | ast.Dict


@dataclass(frozen=True)
class Site:
    """An expression or statement. Two sites are equal when they are the same node."""

    node: ast.expr | ast.stmt
    statement: Statement
    caller: Site | None = field(default=None, compare=False)  # the call through which its function was reached
    # A setting that can be changed on its own, such as `CFG.batch`, and the statement after which to do so.
    setter: tuple[str, Statement] | None = field(default=None, compare=False)
    used_at: Site | None = field(default=None, compare=False)  # for an origin, where the trail to it began

    # Reading

    @property
    def text(self) -> str:
        return self.statement.cell.source[slice(*self._span)]

    @property
    def operand(self) -> str:
        """The text, in brackets if it needs them before `.method()` or beside an operator."""
        return self.text if isinstance(self.node, _NEEDS_NO_BRACKETS) else f"({self.text})"

    @property
    def location(self) -> Location:
        return location_of(self.statement.cell, self.node.lineno)

    @property
    def name(self) -> str | None:
        return self.node.id if isinstance(self.node, ast.Name) else None

    @property
    def callee(self) -> str:
        """For a call, the last part of what it calls."""
        return callee_of(self.node) if isinstance(self.node, ast.Call) else ""

    @property
    def receiver(self) -> Site | None:
        """`model` in `model.fit(x)`."""
        function = getattr(self.node, "func", None)
        return self.at(function.value) if isinstance(function, ast.Attribute) else None

    @property
    def func(self) -> Site:
        """`model.fit` in `model.fit(x)`. Anything but a call stands for itself."""
        return self.at(self.node.func) if isinstance(self.node, ast.Call) else self

    @property
    def called_in(self) -> Site | None:
        """`model.fit(x)` for its `model.fit`."""
        parent = self.parent
        return parent if parent and parent.func == self else None

    @property
    def holder(self) -> Site:
        """`a` in `a.b` and in `a[0]`. Anything else stands for itself."""
        return self.at(self.node.value) if isinstance(self.node, ast.Attribute | ast.Subscript) else self

    @property
    def attr(self) -> str:
        """`b` in `a.b`."""
        return self.node.attr if isinstance(self.node, ast.Attribute) else ""

    @property
    def items(self) -> list[Site]:
        """Those of a tuple, list or set that is written out."""
        return [self.at(element) for element in getattr(self.node, "elts", ())]

    @property
    def entries(self) -> dict[object, Site]:
        """The values of a dict that is written out, by their constant keys."""
        pairs = zip(self.node.keys, self.node.values, strict=True) if isinstance(self.node, ast.Dict) else ()
        return {key.value: self.at(value) for key, value in pairs if isinstance(key, ast.Constant)}

    @property
    def target(self) -> Site | None:
        """What it is assigned to."""
        parent = self.statement.parents.get(self.node)
        return self.at(parent.targets[0]) if isinstance(parent, ast.Assign) and parent.value is self.node else None

    @property
    def is_a_statement(self) -> bool:
        """Whether this expression is all of a statement, so that its value is not used."""
        return isinstance(self.statement.parents.get(self.node), ast.Expr)

    @property
    def is_stored(self) -> bool:
        return isinstance(getattr(self.node, "ctx", None), ast.Store)

    @property
    def is_loaded(self) -> bool:
        return isinstance(getattr(self.node, "ctx", None), ast.Load)

    @property
    def defines(self) -> str:
        """The name of a `def` or `class`."""
        return self.node.name if isinstance(self.node, Definition) else ""

    @property
    def title(self) -> str:
        """What to call a function in a sentence: "build", "Batches.__getitem__" or "lambda"."""
        name, owner = self.defines or "lambda", self.parent
        return f"{owner.defines}.{name}" if owner and isinstance(owner.node, ast.ClassDef) else name

    @property
    def parameters(self) -> list[str]:
        """Those of a function or lambda, without `self`."""
        own = parameters_of(self.node) if isinstance(self.node, Function) else []
        return [parameter.arg for parameter in own if parameter.arg not in ("self", "cls")]

    @property
    def results(self) -> list[Site]:
        """What a function or lambda returns or yields."""
        if isinstance(self.node, ast.Lambda):
            return [self.at(self.node.body)]
        exits = [part for part in self.walk((ast.Yield, ast.Return)) if part.function == self]
        return [site.at(value) for site in exits if (value := getattr(site.node, "value", None))]

    @property
    def first_statement(self) -> Site:
        """That of a `def`, after its docstring."""
        assert isinstance(self.node, ast.FunctionDef)
        return self.at(self.node.body[:2][-1 if ast.get_docstring(self.node) else 0])

    @property
    def tracing_decorators(self) -> list[Site]:
        """The `@tf.function` above a `def`."""
        decorators = map(self.at, getattr(self.node, "decorator_list", ()))
        return [decorator for decorator in decorators if re.match(r"(?:\w+\.)*function\b", decorator.text)]

    @property
    def function_name(self) -> str:
        """That of the innermost `def` around it."""
        return self.function.defines if self.function else ""

    @property
    def function(self) -> Site | None:
        """The innermost function or lambda around it."""
        return next((around for around in self.ancestors() if isinstance(around.node, Function)), None)

    @property
    def parent(self) -> Site | None:
        return next(self.ancestors(), None)

    @property
    def block(self) -> list[Site]:
        """The statements of the body that this inner statement stands in, itself included."""
        fields = ast.iter_fields(self.statement.parents[self.node])
        body = next(held for _, held in fields if isinstance(held, list) and self.node in held)
        return [self.at(node) for node in body]

    @property
    def starts_its_line(self) -> bool:
        return self.node.col_offset == len(self._indent)

    def at(self, node: ast.expr | ast.stmt) -> Site:
        """Another node of the same statement."""
        return Site(node, self.statement, self.caller)

    def ancestors(self) -> Iterator[Site]:
        node: ast.AST | None = self.node
        while node := self.statement.parents.get(node or self.node):
            if isinstance(node, ast.expr | ast.stmt):
                yield self.at(node)

    def walk(self, kind: type | tuple[type, ...] = ast.expr) -> list[Site]:
        """The nodes of this kind in it, itself included, in the order in which they finish running."""
        nodes = [
            part for part in ast.walk(self.node) if isinstance(part, ast.expr | ast.stmt) and isinstance(part, kind)
        ]
        nodes.sort(key=lambda node: (node.end_lineno, node.end_col_offset, -node.lineno, -node.col_offset))
        return [self.at(node) for node in nodes]

    def calls(self, *callees: str) -> list[Site]:
        """The calls in it to any of these, or all of them."""
        return [part for part in self.walk(ast.Call) if not callees or part.callee in callees]

    def method(self, name: str) -> Site | None:
        """The `def` of this name in a class."""
        return next((part for part in self.walk(ast.FunctionDef) if part.defines == name), None)

    @property
    def positional(self) -> list[Site]:
        """A call's arguments without a keyword."""
        return [self.at(node) for node in self.node.args] if isinstance(self.node, ast.Call) else []

    @property
    def keywords(self) -> dict[str | None, Site]:
        """A call's other arguments. `**options` stands under None."""
        keywords = self.node.keywords if isinstance(self.node, ast.Call) else []
        return {keyword.arg: self.at(keyword.value) for keyword in keywords}

    @property
    def arguments(self) -> list[Site]:
        return [*self.positional, *self.keywords.values()]

    def argument(self, keyword: str, position: int | None = None) -> Site | None:
        """The argument of a call that has this keyword, or else stands at this position."""
        if not isinstance(self.node, ast.Call):
            return None
        for passed in self.node.keywords:
            if passed.arg == keyword:
                return self.at(passed.value)
        if position is None:
            return None
        leading = self.node.args[: position + 1]
        return None if len(leading) <= position or has_star(leading) else self.at(leading[-1])

    # Changing

    def replace(self, text: str) -> Change:
        """Put other text here. Further lines of it are indented like this one."""
        text = self._in_its_quotes(text)
        use = self.used_at._replace(*self.used_at._span, text) if self.used_at else None
        shortcut = Insert(f"{self.setter[0]} = {text}", after=self.setter[1]) if self.setter else None
        change = self._replace(*self._span, text.replace("\n", "\n" + self._indent))
        return replace(change, at_the_use=use, shortcut=shortcut)

    def wrap(self, before: str, after: str) -> list[Change]:
        """Put text around it, leaving it open to other changes."""
        start, end = self._span
        return [self._replace(start, start, before), self._replace(end, end, after)]

    def replace_around(self, inner: Site, before: str, after: str) -> list[Change]:
        """Put other text in place of all but one part, leaving that open to other changes."""
        (start, end), (first, last) = self._span, inner._span
        return [self._replace(start, first, before), self._replace(last, end, after)]

    def replace_within(self, start: int, end: int, text: str) -> Change:
        """Change some characters of its text, such as the ending of a file name."""
        return self._replace(self._span[0] + start, self._span[0] + end, text)

    def rename(self, name: str) -> Replace:
        """Change a name, or the last part of an attribute."""
        end = self._span[1]
        return self._replace(end - len(self.attr or self.name or ""), end, name)

    def rename_callee(self, name: str) -> Change:
        """Change the last part of what a call calls."""
        return self.func.rename(name)

    def rename_keyword(self, old: str, new: str) -> Change:
        assert isinstance(self.node, ast.Call)
        start = self.statement.cell.span(next(keyword for keyword in self.node.keywords if keyword.arg == old))[0]
        return self._replace(start, start + len(old), new)

    def set_argument(self, keyword: str, text: str, position: int | None = None) -> Change:
        """Replace an argument of a call, or add it by keyword."""
        if argument := self.argument(keyword, position):
            return argument.replace(text)
        spans = self._argument_spans()
        if not spans:
            return self._replace(self._span[1] - 1, self._span[1] - 1, f"{keyword}={text}")
        start, end = spans[-1]
        if end == self._span[1]:  # a lone generator shares the call's brackets
            return self._replace(start, end, f"({self.statement.cell.source[start:end]}, {keyword}={text})")
        return self._replace(end, end, f", {keyword}={text}")

    def remove_arguments(self, *keywords: str) -> list[Change]:
        assert isinstance(self.node, ast.Call)
        doomed = {self.statement.cell.span(keyword) for keyword in self.node.keywords if keyword.arg in keywords}
        spans = self._argument_spans()
        kept = [span for span in spans if span not in doomed]
        if not kept:
            cuts = [(spans[0][0], spans[-1][1]), (spans[-1][1], self._span[1] - 1)] if spans else []
            return [self._replace(start, end, "") for start, end in cuts]
        changes: list[Change] = []
        for index, span in enumerate(spans):
            if span not in doomed:
                continue
            if span > kept[0]:  # the comma before it goes too
                changes.append(self._replace(spans[index - 1][1], span[1], ""))
            else:
                changes.append(self._replace(span[0], spans[index + 1][0], ""))
        return changes

    def precede(self, code: str) -> Change:
        """Add statements before the one that holds this site, also inside a function or loop."""
        holder = self._innermost_statement
        if holder.node is self.statement.node:
            return Insert(code, before=self.statement)
        # It may share its line with other statements, or with a header as in `def f(x): return g(x)`.
        line = [site for site in holder.block if site.node.lineno == holder.node.lineno]
        follows_header = not line[0].starts_its_line
        indent = holder._indent + "    " * follows_header
        text = "\n".join([*(site.text for site in line[: line.index(holder)]), code])
        text = "\n" + textwrap.indent(text, indent) + "\n" + indent
        return holder._replace(line[0]._span[0], holder._span[0], text if follows_header else text.lstrip())

    def follow(self, line: str) -> Change:
        """Add a simple statement after the one that holds this site, also inside a function or loop."""
        holder = self._innermost_statement
        if holder.node is self.statement.node:
            return Insert(line, after=self.statement)
        gap = f"\n{holder._indent}" if holder.starts_its_line else "; "
        return holder._replace(holder._span[1], holder._span[1], gap + line)

    def _in_its_quotes(self, text: str) -> str:
        """A plain string that takes the place of another keeps the user's kind of quotes."""
        own, new = _PLAIN_STRING.fullmatch(self.text), _PLAIN_STRING.fullmatch(text)
        return f"{own[1]}{new[2]}{own[1]}" if own and new else text

    def _argument_spans(self) -> list[tuple[int, int]]:
        """Each argument's span, with any brackets of its own."""
        assert isinstance(self.node, ast.Call)
        cell = self.statement.cell
        spans = sorted([*map(cell.span, self.node.args), *map(cell.span, self.node.keywords)])
        limits = [start for start, _ in spans[1:]] + [self._span[1] - 1]
        closed = []
        for (start, end), limit in zip(spans, limits, strict=False):
            tail = cell.source[end:limit].partition(",")[0].partition("#")[0]
            closed.append((start, end + tail.rfind(")") + 1))
        return closed

    def _replace(self, start: int, end: int, text: str) -> Replace:
        return Replace(self.statement, start, end, text, self.location)

    @property
    def _innermost_statement(self) -> Site:
        return next(site for site in [self, *self.ancestors()] if isinstance(site.node, ast.stmt))

    @property
    def _span(self) -> tuple[int, int]:
        return self.statement.cell.span(self.node)

    @property
    def _indent(self) -> str:
        line = self.statement.cell.lines[self.node.lineno - 1]
        return line[: len(line) - len(line.lstrip())]


def site_of(statement: Statement, caller: Site | None = None) -> Site:
    return Site(statement.node, statement, caller)


def replaced_site(change: Replace) -> Site | None:
    """The expression that a change replaces, if it replaces exactly one."""
    return next((site for site in site_of(change.statement).walk() if site._span == (change.start, change.end)), None)


def name_at(site: Site | None, otherwise: str) -> str:
    """An expression as the user wrote it, if that is short enough for a sentence."""
    return site.text if site and len(site.text) <= _LONGEST_NAME and "\n" not in site.text else otherwise
