"""A constant that serves two unrelated purposes is changed only for the one that is at fault."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from gpudoctor.source.changes import Change, Replace
from gpudoctor.source.history import History
from gpudoctor.source.site import Site, replaced_site, site_of

_PURPOSES = {
    **dict.fromkeys(("epochs", "initial_epoch", "patience"), "epochs"),
    **dict.fromkeys(("batch_size", "validation_batch_size", "batch", "padded_batch"), "batch size"),
    **dict.fromkeys(("seed", "random_state"), "seed"),
    **dict.fromkeys(("n_splits", "test_size", "train_size", "nrows", "head", "sample", "take", "skip"), "rows"),
    "verbose": "output",
}


def narrowed(change: Change, history: History) -> Change:
    """The change at the place of use, if the setting that it edits serves another purpose too."""
    if not isinstance(change, Replace) or change.at_the_use is None:
        return change
    use = replaced_site(change.at_the_use)
    if use is None or not isinstance(use.node, ast.Name | ast.Attribute | ast.Subscript):
        return change
    other_purposes = set(map(_purpose, _uses_like(use, history))) - {"", _purpose(use)}
    return change.at_the_use if other_purposes and not _names_its_purpose(use) else change


def _uses_like(use: Site, history: History) -> Iterator[Site]:
    """The places with the same text, at the top level or in the same function."""
    statements = (statement for statement in history.mentioning(use.text) if use.text in statement.text)
    for statement in statements:
        for site in site_of(statement).walk(type(use.node)):
            if site.text == use.text and (not site.function or site.function == use.function):
                yield site


def _purpose(site: Site) -> str:
    call = site.parent
    if call and isinstance(call.node, ast.Slice) and call.parent and isinstance(call.parent.node, ast.Subscript):
        return "rows" if not site.function and not site.statement.is_compound else ""
    if call is None or not call.callee:
        return ""
    keyword = next((name for name, value in call.keywords.items() if value == site), None)
    return _PURPOSES.get(keyword or call.callee, "")


def _names_its_purpose(site: Site) -> bool:
    """`BATCH_SIZE` is the batch size also where it is handed to a helper."""
    return not _purpose(site) and "batch" in site.text.lower()
