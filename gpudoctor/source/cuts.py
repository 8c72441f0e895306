"""Take code out, and leave no `pass` or `x = x` behind."""

from __future__ import annotations

from gpudoctor.source.changes import Change, Replace
from gpudoctor.source.site import Site


def removed(statement: Site) -> Change:
    """Its lines go with it, unless it shares one or is all that its block holds."""
    holder, node, cell = statement.statement, statement.node, statement.statement.cell
    if node is holder.node:
        return Replace(holder, *holder.span, "", statement.location)
    if not statement.starts_its_line or ";" in cell.lines[(node.end_lineno or 0) - 1] or statement.block == [statement]:
        return statement.replace("pass")
    start, end = cell.line_span(node.lineno, node.end_lineno or 0)
    return Replace(holder, start - 1, end, "", statement.location)


def keep_only(outer: Site, inner: Site) -> list[Change]:
    """Remove what stands around a part, and leave that part open to other changes."""
    if outer.parent and outer.target and outer.target.text == inner.text:
        return [removed(outer.parent)]
    cell = outer.statement.cell
    (start, end), (first, last) = cell.span(outer.node), cell.span(inner.node)
    loses_its_brackets = "\n" in inner.text and start < first
    brackets = ("(", ")") if inner.operand != inner.text or loses_its_brackets else ("", "")
    spans = zip(((start, first), (last, end)), brackets, strict=True)
    return [Replace(outer.statement, *span, text, outer.location) for span, text in spans if span[0] < span[1] or text]


def without_step(call: Site) -> list[Change]:
    """`ds` for `ds.batch(8)`."""
    return keep_only(call, call.receiver) if call.receiver else []


def without_call(call: Site) -> Change:
    """Its statement goes too, if that is all it does."""
    return removed(call.parent) if call.parent and call.is_a_statement else call.replace("None")


def without_item(item: Site) -> list[Change]:
    """Take it out of the list that it is written in."""
    items, cell = item.parent.items if item.parent else [], item.statement.cell
    start, end = cell.span(item.node)
    following = items[items.index(item) + 1 :]
    end = cell.span(following[0].node)[0] if following else end + cell.source.startswith(",", end)
    return [Replace(item.statement, start, end, "", item.location)]
