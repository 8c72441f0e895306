"""Run a notebook's cells in order, and apply each fix that a button could."""

from __future__ import annotations

import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gpudoctor.core.diagnosis import APPLY
from gpudoctor.core.wording import shorten
from gpudoctor.fix_command.kernel import Died, Kernel, started_in

_MOST_FIXES_FOR_A_CELL = 12
_NEEDS_A_RESTART = "The fix is in the output, but needs a fresh run. Run this command on the output to go on."


@dataclass(frozen=True)
class Applied:
    cell: int  # counting all the notebook's cells from 1
    cause: str
    headline: str
    title: str
    grade: str
    consequences: list[str]


@dataclass(frozen=True)
class Trouble:
    cell: int
    reason: str
    card: str = ""


@dataclass
class Outcome:
    fixes: list[Applied] = field(default_factory=list)
    warnings: list[Trouble] = field(default_factory=list)  # faults without a fix in cells that raised nothing
    stuck: Trouble | None = None
    was_interrupted: bool = False


class Walk:
    """One run through a notebook, whose cells it edits in place."""

    def __init__(self, notebook: Any, folder: Path) -> None:
        self._cells, self._folder = notebook.cells, folder
        self._outcome = Outcome()
        self._last_card: dict[str, Any] | None = None
        self._number = 0

    def run(self) -> Outcome:
        outcome = self._outcome
        try:
            with started_in(self._folder) as kernel:
                for number, cell in enumerate(self._cells, 1):
                    self._number = number
                    tags = cell.get("metadata", {}).get("tags", ())
                    if cell.cell_type != "code" or "skip-execution" in tags:
                        continue
                    print(f"Running cell {self._number} of {len(self._cells)}", file=sys.stderr)
                    error = kernel.run(cell.source, str(self._number))
                    if "raises-exception" in tags:
                        self._new_card(kernel)
                    elif trouble := self._repair(kernel, error):
                        outcome.stuck = trouble
                        break
        except Died:
            outcome.stuck = Trouble(self._number, "The kernel died.")
        except KeyboardInterrupt:
            outcome.stuck, outcome.was_interrupted = Trouble(self._number, "Interrupted."), True
        return outcome

    def _repair(self, kernel: Kernel, error: str) -> Trouble | None:
        """Apply fixes until the cell has no fault. The result is what still keeps it from finishing, if anything."""
        tried: list[str] = []
        while True:
            card = self._new_card(kernel)
            fix = _next_fix(card, tried) if card and len(tried) < _MOST_FIXES_FOR_A_CELL else None
            if card is None or fix is None:
                return self._judge(card, error)
            if not fix["code"]:
                self._keep(card, fix)
                return Trouble(self._number, _NEEDS_A_RESTART, card["text"])
            tried.append(fix["code"])
            fix_id = fix["code"].partition("\n")[0].removeprefix(APPLY)
            print(f"Applying a fix to cell {self._number}", file=sys.stderr)
            error = kernel.apply(fix_id, str(self._number))
            if kernel.has_kept(fix_id):
                self._keep(card, fix)

    def _judge(self, card: dict[str, Any] | None, error: str) -> Trouble | None:
        """The trouble of a cell that no fix is left for. A fault that raised nothing is only noted as a warning."""
        has_failed = bool(error) or (card is not None and card["trigger"] == "error")  # %%time may hide an error
        text = card["text"] if card else ""
        if has_failed:
            return Trouble(self._number, "No fix is sure." if card else shorten(error, 600), text)
        if card:
            self._outcome.warnings.append(Trouble(self._number, "It raised nothing, but has a fault.", text))
        return None

    def _new_card(self, kernel: Kernel) -> dict[str, Any] | None:
        earlier, self._last_card = self._last_card, kernel.card()
        return self._last_card if self._last_card != earlier else None

    def _keep(self, card: dict[str, Any], fix: dict[str, Any]) -> None:
        for edit in fix["edits"]:
            self._cells[int(edit["cell_id"]) - 1].source = edit["new"]
        applied = Applied(
            self._number, card["cause"], card["headline"], fix["title"], fix["grade"], fix["consequences"]
        )
        self._outcome.fixes.append(applied)


def _next_fix(card: dict[str, Any], tried: list[str]) -> dict[str, Any] | None:
    """The best repair that is sure and untried. One without edits, as to install, would not be in the output."""
    repairs = (fix for fix in card["fixes"] if fix["kind"] == "repair" and fix["grade"] != "guess" and fix["edits"])
    return next((fix for fix in repairs if fix["code"] not in tried), None)
