"""Make changes to the text of a cell, and keep track of which statement became which."""

from __future__ import annotations

import ast
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from gpudoctor.source.cell import Cell
from gpudoctor.source.changes import Replace, Unwritable, apply_replacements
from gpudoctor.source.statement import Statement

_SEMICOLON = re.compile(r"[ \t]*;[ \t]*")
_BLOCK = re.compile(r"(?:async|class|def|for|if|try|while|with)\b|@")
_DEFINITION = re.compile(r"^(?:async def|class|def) ", re.M)


@dataclass
class Draft:
    """All that is to change in and around one statement."""

    replacements: list[Replace] = field(default_factory=list)
    before: list[str] = field(default_factory=list)
    after: list[str] = field(default_factory=list)
    header: str = ""


@dataclass(frozen=True)
class Source:
    """Where a statement of the new text comes from. The numbers are positions in the old cell's body."""

    made_from: tuple[int, ...]  # none if it was inserted, and several if they were put under one header
    anchor: int  # the old statement that it replaces or stands beside
    is_after: bool = False  # inserted after its anchor


@dataclass(frozen=True)
class Revision:
    text: str
    sources: tuple[Source, ...]  # one for each node in the body of the new cell


def revise(statements: Sequence[Statement], drafts: dict[Statement, Draft]) -> Revision:
    """`statements` are those of one cell."""
    cell = statements[0].cell
    writer = _Writer()
    position, previous = 0, Draft()
    for statement in statements:
        draft = drafts.get(statement, Draft())
        start, end = statement.span
        gap, text = cell.source[position:start], apply_replacements(statement, draft.replacements)
        if gap.endswith("%time "):
            gap, text = gap.removesuffix("%time "), f"%time {text}"
        continues_block = (
            bool(draft.header) and draft.header == previous.header and not draft.before and writer.is_in_block
        )
        writer.separate(gap)
        _write_statement(writer, statement, text, draft, continues_block)
        position, previous = end, draft
    writer.finish(cell.source[position:])

    leading = cell.raw[: len(cell.raw) - len(cell.raw.lstrip("\r\n"))]
    revised = Cell(0, f"{writer.text}\n")
    if not revised.python.strip() and writer.text.strip():
        raise Unwritable(f"the edited cell is not valid Python:\n{writer.text}")
    return Revision(leading + writer.text, tuple(writer.source_of(*revised.span(node)) for node in revised.body))


def _write_statement(writer: _Writer, statement: Statement, text: str, draft: Draft, continues_block: bool) -> None:
    index = statement.order[1]
    for code in draft.before:
        writer.write(code, Source((), index), on_own_lines=True, stands_apart=_has_definition(code))
    pieces = [(text, Source((index,), index))] if text.strip() else []
    pieces += [(code, Source((), index, is_after=True)) for code in draft.after]
    writer.is_in_block = bool(draft.header) and (continues_block or bool(pieces))
    if draft.header and pieces and not continues_block:
        writer.write(draft.header, Source((), index), on_own_lines=True)
    for code, source in pieces:
        is_inserted = not source.made_from
        is_a_new_block = code != statement.text and not _can_share_a_line(code)
        on_own_lines = bool(draft.header) or is_inserted or is_a_new_block
        stands_apart = is_inserted and _has_definition(code)
        writer.write(_indented(code) if draft.header else code, source, on_own_lines, stands_apart)


def _has_definition(code: str) -> bool:
    return bool(_DEFINITION.search(code))


def _can_share_a_line(code: str) -> bool:
    return not (_BLOCK.match(code) or "\n" in code or "#" in code)


class _Writer:
    """Joins pieces with the user's own gaps between them, as far as the new pieces allow."""

    def __init__(self) -> None:
        self.text = ""
        self.is_in_block = False  # under a header that this revision adds
        self._gap: str | None = None
        self._line_breaks = 0  # how many the last piece needs after it
        self._spans: list[tuple[int, int, Source]] = []

    def separate(self, gap: str) -> None:
        """Where a statement was taken out, two gaps meet, and one line break or semicolon goes with it."""
        if self._gap is None or _SEMICOLON.fullmatch(self._gap):
            self._gap = gap
        elif not _SEMICOLON.fullmatch(gap):
            self._gap += gap.removeprefix("\n")

    def write(self, code: str, source: Source, on_own_lines: bool, stands_apart: bool = False) -> None:
        breaks = 2 if stands_apart else int(on_own_lines)
        needed = max(breaks, self._line_breaks) if self._spans else 0
        gap = "" if self._gap is None or (needed and _SEMICOLON.fullmatch(self._gap)) else self._gap
        self.text += gap + "\n" * (needed - gap.count("\n"))
        self._spans.append((len(self.text), len(self.text) + len(code), source))
        self.text += code
        self._gap, self._line_breaks = None, breaks

    def finish(self, rest: str) -> None:
        comments = (self._gap or "").rstrip(" \t\n;")  # above a last statement that was taken out
        self.text += comments + rest

    def source_of(self, start: int, end: int) -> Source:
        within = [source for first, last, source in self._spans if first < end and start < last]
        made_from = tuple(index for source in within for index in source.made_from)
        if made_from:
            return Source(made_from, made_from[-1])
        return within[0] if within else Source((), 0)


def _indented(code: str) -> str:
    """The lines inside a string stay as they are."""
    nodes = (node for statement in Cell(0, code).body for node in ast.walk(statement))
    strings = (node for node in nodes if isinstance(node, ast.Constant | ast.JoinedStr))
    in_a_string = {number for node in strings for number in range(node.lineno, node.end_lineno or 0)}
    lines = enumerate(code.split("\n"))
    return "\n".join(f"    {line}" if line and number not in in_a_string else line for number, line in lines)
