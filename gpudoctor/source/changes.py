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
    shortcut: Insert | None = None  # does to the kernel all that running the statement again would, as `CFG.n = 9`


@dataclass(frozen=True)
class Insert:
    """Add statements: after or before one that ran, or else just before the one that failed."""

    code: str
    after: Statement | None = None
    before: Statement | None = None
    first: bool = False  # before every other statement that the fix changes
    location: Location | None = None  # the line that this stands in for


@dataclass(frozen=True)
class Enclose:
    """Put a statement under a header such as `with strategy.scope():`. Neighbours share one."""

    statement: Statement
    header: str


@dataclass(frozen=True)
class Rerun:
    """Run a statement again as it is, such as the one that built a model."""

    statement: Statement
    on_todays_values: bool = False  # and not on those that it first ran on
    had_the_fault: bool = False  # so even its training is done again


@dataclass(frozen=True)
class Skip:
    """Take back one run of a statement, whose cell ran more often than it was meant to."""

    statement: Statement


@dataclass(frozen=True)
class Prepare:
    """Code for this kernel alone, which runs before the rest and does not go into the notebook."""

    code: str
    afterwards: str = ""  # runs at the end, whatever has happened


Change = Replace | Insert | Enclose | Rerun | Skip | Prepare


class Unwritable(Exception):
    """The changes cannot all be made, and half a fix is worse than none."""


def apply_replacements(statement: Statement, replacements: list[Replace]) -> str:
    """The statement's text with the replacements made."""
    position, end = statement.span
    source = statement.cell.source
    pieces = []
    distinct = {(change.start, change.end, change.text): change for change in replacements}.values()
    for change in sorted(distinct, key=lambda change: (change.start, change.start < change.end, -change.end)):
        if change.start < position:
            raise Unwritable(f"two changes overlap in {change.location}")
        pieces.append(source[position : change.start])
        is_only_argument = "".join(pieces).rstrip().endswith("(")  # the others were removed
        pieces.append(change.text.removeprefix(", ") if is_only_argument else change.text)
        position = change.end
    return "".join(pieces) + source[position:end]
