"""A constant that serves two unrelated purposes is changed only for the one that is at fault."""

from __future__ import annotations

import ast

from gpudoctor.source.changes import Change, Replace
from gpudoctor.source.history import History
from gpudoctor.source.site import Site, site_of

_PURPOSES = {
    **dict.fromkeys(("epochs", "initial_epoch", "patience"), "epochs"),
    **dict.fromkeys(("batch_size", "validation_batch_size", "batch", "padded_batch"), "batch size"),
    **dict.fromkeys(("seed", "random_state"), "seed"),
    **dict.fromkeys(("n_splits", "test_size", "train_size", "nrows", "head", "sample", "take", "skip"), "rows"),
    "verbose": "output",
}


def narrowed(change: Change, history: History) -> Change:
    if not isinstance(change, Replace) or change.at_the_use is None:
        return change
    use = change.at_the_use
    own = next(
        (site for site in site_of(use.statement).walk() if use.statement.cell.span(site.node) == (use.start, use.end)),
        None,
    )
    if own is None or not isinstance(own.node, ast.Name | ast.Attribute | ast.Subscript):
        return change
    statements = (statement for statement in history.mentioning(own.text) if own.text in statement.text)
    uses = (
        site for statement in statements for site in site_of(statement).walk(type(own.node)) if site.text == own.text
    )
    others = {_purpose(site) for site in uses if not site.function or site.function == own.function}
    return use if others - {"", _purpose(own)} and not _names_its_purpose(own) else change


def _purpose(site: Site) -> str:
    call = site.parent
    if call and isinstance(call.node, ast.Slice) and call.parent and isinstance(call.parent.node, ast.Subscript):
        return "rows" if not site.function and not hasattr(site.statement.node, "body") else ""
    if call is None or not call.callee:
        return ""
    keyword = next((name for name, value in call.keywords.items() if value == site), None)
    return _PURPOSES.get(keyword or call.callee, "")


def _names_its_purpose(site: Site) -> bool:
    """`BATCH_SIZE` is the batch size also where it is handed to a helper."""
    return not _purpose(site) and "batch" in site.text.lower()
