"""Follow an array back, through the steps that keep its rows, to the one that chose them."""

from __future__ import annotations

import ast
import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

from gpudoctor.core.objects import is_a
from gpudoctor.probes.shapes import length_of
from gpudoctor.repair.flow.library import names

if TYPE_CHECKING:
    from gpudoctor.repair.code import Code
    from gpudoctor.source.site import Site

_LONGEST = 40
_CHOOSES_ROWS = re.compile(
    r"sampl|shuffle|permut|split|sort|choice|concat|[vhr_]stack|append|dropna|duplicat|query|merge|filter|repeat|tile"
    r"|delete|unique|take|head|pop|tail|flip|roll|group"
)
_ONLY_CONVERT = names(
    "DataFrame Series array asarray astype constant convert_to_tensor copy list reset_index to_numpy tolist values"
)
HOLE = "\0"


@dataclass(frozen=True)
class Link:
    """A variable as it was at one point."""

    name: str
    writer: Site | None  # the last statement that had bound or changed it
    steps: tuple[str, ...]  # what has been done to its values since
    template: str  # the code that does so, with HOLE in its place

    def is_same(self, other: Link) -> bool:
        return (self.name, self.writer) == (other.name, other.writer)


@dataclass(frozen=True)
class Lineage:
    links: list[Link]  # the latest first
    source: Site | None  # the expression that chose the rows, if one did

    @property
    def chooser(self) -> Site | None:
        """The statement that did."""
        return self.links[-1].writer if self.links else None

    @property
    def steps(self) -> tuple[str, ...]:
        return self.links[-1].steps if self.links else ()


def lineage_of(code: Code, site: Site, name: str | None = None) -> Lineage:
    """That of an expression, or of a variable as it is where that expression stands."""
    links: list[Link] = []
    steps: tuple[str, ...] = ()
    template, name = HOLE, name or site.name
    for _ in range(_LONGEST):
        if name is None:
            carrier = _carrier(code, site)
            if carrier is None:
                return Lineage(links, site)
            steps, template = (*_step(site), *steps), _inside(template, site, _around(site, carrier))
            site, name = carrier, carrier.name
            continue
        sources = code.sources(site, name)
        links.append(Link(name, sources[-1] if sources else None, steps, template))
        value = _assigned_value(sources[0], name) if sources else None
        if value is None or any(_changes_rows(later) for later in sources[1:]):
            break
        site, name = value, value.name
    return Lineage(links, None)


def same_rows(code: Code, site: Site) -> list[Site]:
    """The expression, and those behind it that have its rows in its order, the nearest first."""
    chain = [site]
    while len(chain) < _LONGEST and (earlier := _with_the_same_rows(code, chain[-1])):
        chain.append(earlier)
    return chain


def _with_the_same_rows(code: Code, site: Site) -> Site | None:
    if not site.name:
        return site.receiver if _pops_a_column(code, site) else _carrier(code, site)
    sources = code.sources(site, site.name)
    return _assigned_value(sources[0], site.name) if sources and not any(map(_changes_rows, sources[1:])) else None


def is_as_it_was(code: Code, table: Site, use: Site) -> bool:
    """Whether the expression would have the same rows at a later place."""
    for name in table.walk(ast.Name):
        then, now = code.sources(name, name.text), code.sources(use, name.text)
        since = [call for source in now[len(then) :] for call in source.calls() if not _pops_a_column(code, call)]
        if now[: len(then)] != then or any(call.argument("inplace") or _may_choose_rows(code, call) for call in since):
            return False
    return True


def _pops_a_column(code: Code, call: Site) -> bool:
    return call.callee == "pop" and is_a(code.value(call.receiver), "DataFrame")


def drops_by_label(call: Site) -> bool:
    return call.callee == "drop" and not (call.argument("columns") or call.argument("axis", 1))


def _assigned_value(source: Site, name: str) -> Site | None:
    """None for one of several results of a call."""
    if isinstance(source.node, ast.expr):  # a helper's argument
        return source
    if not isinstance(source.node, ast.Assign):
        return None
    target, value = source.at(source.node.targets[0]), source.at(source.node.value)
    pairs = zip(target.items, value.items, strict=False) if target.items else [(target, value)]
    return next((part for variable, part in pairs if variable.name == name), None)


def _changes_rows(statement: Site) -> bool:
    return any(_CHOOSES_ROWS.search(call.callee) or call.callee == "extend" for call in statement.calls())


def _carrier(code: Code, site: Site) -> Site | None:
    """The part whose rows the expression keeps, in their order."""
    match node := site.node:
        case ast.Attribute() if site.attr != "T":
            return site.holder
        case ast.Subscript():
            return site.holder if _selects_columns(code, site.at(node.slice)) else None
        case ast.BinOp():
            return site.at(node.right if isinstance(node.left, ast.Constant) else node.left)
        case ast.Compare():
            return site.at(node.left)
        case ast.ListComp(generators=[ast.comprehension(ifs=[]) as loop]):
            return site.at(loop.iter)
        case ast.Call() if not _may_choose_rows(code, site):
            receiver, held = site.receiver, code.value(site.receiver)
            is_data = (held is None and not site.callee.endswith("transform")) or length_of(held) is not None
            return receiver if receiver and is_data else site.argument("", 0)
    return None


def _selects_columns(code: Code, key: Site) -> bool:
    if isinstance(key.node, ast.Tuple):
        return key.items[0].text in (":", "...")
    labels = code.value(key)
    labels = labels.tolist() if is_a(labels, "Index") else labels
    return type(labels) is str or (type(labels) is list and set(map(type, labels)) == {str})


def _may_choose_rows(code: Code, call: Site) -> bool:
    callees = [call.callee]
    if helper := code.definition(call.func):
        callees += [inner.callee for inner in helper.calls() if inner.callee != "append"]
    return drops_by_label(call) or any(_CHOOSES_ROWS.search(callee) for callee in callees)


def _step(site: Site) -> tuple[str, ...]:
    word = site.callee or site.attr
    if word in _ONLY_CONVERT:
        return ()
    if isinstance(site.node, ast.Subscript):
        return (site.at(site.node.slice).text.strip("'\""),)
    return (word.removeprefix("fit_") or type(site.node).__name__,)


def _around(site: Site, carrier: Site) -> str:
    """The expression with HOLE for its carrier. A scaler is not fitted again, as the other splits have used it."""
    span = site.statement.cell.span
    (start, _), (inner_start, inner_end) = span(site.node), span(carrier.node)
    text = site.text[: inner_start - start] + HOLE + site.text[inner_end - start :]
    return text.replace(f".fit_transform({HOLE}", f".transform({HOLE}")


def _inside(template: str, site: Site, text: str) -> str:
    stands_alone = template == HOLE or re.search(rf"[(,] ?{HOLE}[,)]", template)
    return template.replace(HOLE, text if stands_alone or site.operand == site.text else f"({text})")
