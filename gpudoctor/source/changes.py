"""The changes that a cause can ask for."""

from __future__ import annotations

from dataclasses import dataclass

from gpudoctor.core.diagnosis import Location
from gpudoctor.source.statement import Statement


@dataclass(frozen=True)
class Replace:
    """Replace part of a statement. Build one with a `Site`'s methods."""

    statement: Statement
    start: int  # in the cell's source
    end: int
    text: str
    location: Location
    at_the_use: Replace | None = None  # the same change where the value is used, if this one is where it was set


@dataclass(frozen=True)
class Insert:
    """Add statements: after or before one that ran, or else just before the one that failed."""

    code: str
    after: Statement | None = None
    before: Statement | None = None
    first: bool = False  # at the top of the cell
    location: Location | None = None  # the line that this stands in for
    at_the_use: Replace | None = None


@dataclass(frozen=True)
class Rerun:
    """Run a statement again as it is, such as the one that built a model."""

    statement: Statement


Change = Replace | Insert | Rerun


def apply_replacements(statement: Statement, changes: list[Replace]) -> str:
    """The statement's text with the replacements made. One inside another's span is dropped."""
    position, end = statement.span
    source = statement.cell.source
    pieces = []
    for change in sorted(
        dict.fromkeys(changes), key=lambda change: (change.start, change.start < change.end, -change.end)
    ):
        if change.start >= position:
            pieces.append(source[position : change.start])
            is_only_argument = "".join(pieces).rstrip().endswith("(")  # the others were removed
            pieces.append(change.text.removeprefix(", ") if is_only_argument else change.text)
            position = change.end
    return "".join(pieces) + source[position:end]
