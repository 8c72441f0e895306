"""Join a recipe with one that was written for the cells as the first leaves them."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from gpudoctor.repair.recipe import Order, Recipe, Shortcut, digests_of
from gpudoctor.source.history import History
from gpudoctor.source.revision import Revision, Source


def merged(first: Recipe, second: Recipe, history: History) -> Recipe:
    """`history` has the cells as they ran, before either."""
    revisions = dict(first.revisions)
    for position, revision in second.revisions.items():
        earlier = first.revisions.get(position)
        revisions[position] = _composed(earlier, revision) if earlier else revision
    return replace(
        first,
        digests=digests_of(history, revisions, first.incident),
        revisions=revisions,
        shortcuts=_shortcuts(first, second),
        reruns=first.reruns | _as_they_ran(second.reruns, first),
        reruns_today=tuple(sorted({*first.reruns_today, *_as_they_ran(second.reruns_today, first)})),
        redone=first.redone | _as_they_ran(second.redone, first),
        skips=first.skips | _as_they_ran(second.skips, first),
        preparations=tuple(dict.fromkeys([*first.preparations, *second.preparations])),
        files={**first.files, **second.files},
    )


def _composed(first: Revision, second: Revision) -> Revision:
    sources = []
    for source in second.sources:
        beside = first.sources[source.anchor]
        made_from = tuple(index for between in source.made_from for index in first.sources[between].made_from)
        is_after = source.is_after if beside.made_from else beside.is_after
        sources.append(Source(made_from, made_from[-1]) if made_from else Source((), beside.anchor, is_after))
    return Revision(second.text, tuple(sources))


def _as_they_ran(orders: Iterable[Order], first: Recipe) -> frozenset[Order]:
    """A statement that the first recipe has added was made from none."""
    found: set[Order] = set()
    for position, index in orders:
        revision = first.revisions.get(position)
        found |= {(position, old) for old in (revision.sources[index].made_from if revision else [index])}
    return frozenset(found)


def _shortcuts(first: Recipe, second: Recipe) -> tuple[Shortcut, ...]:
    """One stands for all the edits of its statement, so only the first recipe's can stay, in cells that are its own."""
    return tuple(shortcut for shortcut in first.shortcuts if shortcut.edited[0] not in second.revisions)
