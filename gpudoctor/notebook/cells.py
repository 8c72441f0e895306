"""The shell's record of the cells that have run, and how far each failed one got."""

from __future__ import annotations

import traceback
from dataclasses import replace
from typing import TYPE_CHECKING

from gpudoctor.source.cell import Cell
from gpudoctor.source.history import History

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell


class CellLog:
    """It reads IPython's history when asked, so a cell that succeeds costs nothing here."""

    def __init__(self, shell: InteractiveShell) -> None:
        self._shell = shell
        self._failures: dict[tuple[int, str], tuple[int, bool]] = {}

    def history(self, number: int, raw: str) -> History:
        """The cells up to and including the running one, which is not stored when a button runs it."""
        stored = self._shell.history_manager
        pairs = list(zip(stored.input_hist_raw, stored.input_hist_parsed, strict=False))[1:] if stored else []
        if not pairs or pairs[-1][0] != raw.rstrip("\n"):
            pairs.append((raw, self._shell.transform_cell(raw)))
        first = number - len(pairs) + 1  # `%reset` clears the history, but not the count
        return History(
            [
                Cell(at, raw, parsed, *self._failures.get((at, raw), (None, False)))
                for at, (raw, parsed) in enumerate(pairs, first)
            ]
        )

    def record_failure(self, history: History, error: BaseException) -> History:
        """Note the line at which the last cell failed. The history that comes back knows it."""
        *earlier, cell = history.cells
        own = History([cell])
        frames = ((frame.f_code, line) for frame, line in traceback.walk_tb(error.__traceback__))
        places = (own.locate(code.co_filename, line) for code, line in frames if code.co_name.startswith("<"))
        line = next((place[1] for place in places if place), 0)
        self._failures[cell.number, cell.raw] = line, isinstance(error, KeyboardInterrupt)
        return History([*earlier, replace(cell, failed_line=line)])
