"""The shell's record of the cells that have run, how far each failed one got, and what fixes have made of them."""

from __future__ import annotations

import traceback
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from gpudoctor.source.cell import Cell
from gpudoctor.source.history import History

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell


class CellLog:
    """It reads IPython's history when asked, so a cell that succeeds costs nothing here."""

    def __init__(self, shell: InteractiveShell, runs: Mapping[int, tuple[str | None, float, float]]) -> None:
        self._shell, self._runs = shell, runs
        self._failures: dict[tuple[int, str], tuple[int, bool]] = {}
        self._rewritten: list[Cell] = []  # what stands for all the cells up to and including `_rewritten_by`
        self._rewritten_by = (0, "")

    def history(self, number: int, raw: str) -> History:
        """The cells up to and including the running one, which is not stored when a button runs it."""
        stored = self._shell.history_manager
        pairs = list(zip(stored.input_hist_raw, stored.input_hist_parsed, strict=False))[1:] if stored else []
        if not pairs or pairs[-1][0] != raw.rstrip("\n"):
            pairs.append((raw, self._shell.transform_cell(raw)))
        first = number - len(pairs) + 1  # `%reset` clears the history, but not the count
        until, text = self._rewritten_by
        still_holds = first <= until <= number and pairs[until - first][0].rstrip("\n") == text
        start = until + 1 if still_holds else first
        later = [self._cell(at, *pair) for at, pair in enumerate(pairs[start - first :], start)]
        return History([*(self._rewritten if still_holds else ()), *later])

    def rewrite(self, cells: Sequence[Cell], number: int, raw: str) -> None:
        """From now on these stand for everything that has run, the running cell included."""
        self._rewritten, self._rewritten_by = list(cells), (number, raw.rstrip("\n"))

    def record_failure(self, history: History, error: BaseException) -> History:
        """Note the line at which the last cell failed. The history that comes back knows it."""
        *earlier, cell = history.cells
        own = History([cell])
        frames = ((frame.f_code, line) for frame, line in traceback.walk_tb(error.__traceback__))
        places = (own.locate(code.co_filename, line) for code, line in frames if code.co_name.startswith("<"))
        line = next((place[1] for place in places if place), 0)
        failed = replace(cell, failed_line=line, interrupted=isinstance(error, KeyboardInterrupt))
        if self._rewritten and cell is self._rewritten[-1]:
            self._rewritten[-1] = failed
        else:
            self._failures[cell.number, cell.raw] = line, failed.interrupted
        return History([*earlier, failed])

    def _cell(self, number: int, raw: str, transformed: str) -> Cell:
        line, interrupted = self._failures.get((number, raw), (None, False))
        cell_id, began, seconds = self._runs.get(number, (None, 0.0, 0.0))
        return Cell(number, raw, transformed, line, interrupted, cell_id, began, seconds)
