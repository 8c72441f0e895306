"""`%%gpudoctor trial`, `%gpudoctor trial` and the Try button."""

from __future__ import annotations

import ast
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING

from IPython.core.error import UsageError
from IPython.utils.capture import capture_output

from gpudoctor.core.diagnosis import Diagnosis, Edit, Fix, Location
from gpudoctor.core.wording import shorten
from gpudoctor.notebook.failure import Failure
from gpudoctor.notebook.hosts import detect_host
from gpudoctor.notebook.outputs import Output
from gpudoctor.repair.code import Code
from gpudoctor.repair.recipe import Incident
from gpudoctor.repair.stack import running_frames
from gpudoctor.source.cell import Cell
from gpudoctor.source.history import History
from gpudoctor.trial.attempt import Bench
from gpudoctor.trial.largest_batch import release_failed_step
from gpudoctor.trial.search import Search
from gpudoctor.trial.verdict import card_of
from gpudoctor.view.card import transcript_html

if TYPE_CHECKING:
    from gpudoctor.notebook.doctor import GPUDoctor

_PROGRESS_SECONDS = 0.25


def try_cell(doctor: GPUDoctor, body: str) -> None:
    """The cell enters the history as one of which nothing has run, so that its fix runs all of it."""
    *earlier, running = doctor.history.cells
    cell = Cell(running.number, body.rstrip("\n"), failed_line=0, id=doctor.cell_id, began=time.time())
    history = History([*earlier, cell])
    if cell.written_file or not history.unfinished:
        raise UsageError(_why_not(cell))
    card = _run(doctor, history, Incident(history.unfinished[0].order))
    doctor.rewrite_history(history.cells)
    doctor.present(
        replace(
            card,
            failed_at=_below_the_magic(card.failed_at, cell),
            set_in=_below_the_magic(card.set_in, cell),
            fixes=tuple(_without_the_magic(fix, cell, running) for fix in card.fixes),
        )
    )


def try_failed_cell(doctor: GPUDoctor, is_a_click: bool = False) -> None:
    """From the statement that failed. A button sends its request as the cell that it stands under."""
    cells = doctor.history.cells[:-1]
    history = History(cells)
    cell = next((cell for cell in reversed(cells) if cell.failed_line and not cell.interrupted), None)
    if cell is None or history.latest_run(cell) is not cell:
        raise UsageError("No cell is waiting after a failure. To try any cell, start it with `%%gpudoctor trial`.")
    if is_a_click and cell.id != doctor.cell_id:
        raise UsageError("Only the last cell that failed can be tried. Run this one again.")
    until_then = History(cells[: history.position_of(cell) + 1])
    error = getattr(sys, "last_value", None)
    frames = running_frames(error, until_then)
    if not frames or frames[0][1] is not cell:
        error, frames = None, []
    incident = Code(until_then, doctor.shell.user_ns, error=error).incident
    rescued = [dict(frame.f_locals) if depth else {} for depth, (frame, _, _) in enumerate(frames)]
    card = _run(doctor, history, incident, rescued, _card_for(doctor.last, history, incident))
    doctor.rewrite_history(cells)
    doctor.present(card, error)


def _card_for(last: Diagnosis | None, history: History, incident: Incident) -> Diagnosis | None:
    """The last card, if it has fixes for this very failure."""
    recipes = (
        [fix.recipe for fix in last.fixes if fix.recipe and fix.can_run] if last and last.trigger == "error" else []
    )
    return last if recipes and recipes[0].incident.at == incident.at and recipes[0].fits(history) else None


def _run(
    doctor: GPUDoctor,
    history: History,
    incident: Incident,
    rescued: list[dict[str, object]] | None = None,
    known: Diagnosis | None = None,
) -> Diagnosis:
    if doctor.last and doctor.last.cause.startswith("memory."):
        release_failed_step(getattr(sys, "last_value", None))
    with bench_of(doctor, rescued or ()) as bench:
        search = Search(history, incident, bench)
        return card_of(search, search.best(known))


@contextmanager
def bench_of(doctor: GPUDoctor, rescued: Sequence[dict[str, object]] = ()) -> Iterator[Bench]:
    """While it is open, one line shows the progress, and nothing else is shown."""
    shell, progress = doctor.shell, _Progress(doctor)

    def examine(error: Exception, as_it_failed: History) -> Diagnosis:
        return Failure(error, as_it_failed, shell.user_ns, doctor.read_log).in_a_trial(doctor.probe_seconds)

    try:
        with progress.shown(), doctor.lookout_off(), capture_output():
            yield Bench(shell.user_ns, shell.user_ns_hidden, examine, progress.say, rescued)
    except KeyboardInterrupt as interrupt:
        print("The trial was interrupted. The variables and files are as they were.", file=sys.stderr)
        interrupt.__traceback__ = None  # its frames hold the trial's models
        raise KeyboardInterrupt from None


def _why_not(cell: Cell) -> str:
    if cell.source.startswith("%%"):
        return f"A trial cannot run `{cell.lines[0]}`."
    try:
        ast.parse(cell.source)
    except SyntaxError as error:
        return f"Line {(error.lineno or 0) + 1} is not valid Python: {error.msg}."
    return "Put the code to try below `%%gpudoctor trial`."


def _below_the_magic(place: Location | None, cell: Cell) -> Location | None:
    above = 1 + cell.raw.count("\n") - cell.source.count("\n")
    return replace(place, line=place.line + above) if place and place.cell == cell.number else place


def _without_the_magic(fix: Fix, cell: Cell, as_written: Cell) -> Fix:
    """The fix runs the cell in earnest, so its edit also takes the first line away."""
    if not (fix.id or fix.edits):
        return fix
    others = tuple(edit for edit in fix.edits if edit.cell != cell.number)
    new = next((edit.new for edit in fix.edits if edit.cell == cell.number), cell.raw)
    return replace(fix, edits=(*others, Edit(as_written.raw, new, cell.number, cell.id)))


class _Progress:
    """One line, which the card replaces. A terminal cannot replace one, and gets only the first."""

    def __init__(self, doctor: GPUDoctor) -> None:
        self._output = Output(doctor.shell) if detect_host(doctor.shell).shows_html else None
        self._began, self._shown_at = time.monotonic(), 0.0

    @contextmanager
    def shown(self) -> Iterator[None]:
        if self._output is None:
            print("Trying the cell…")
        self.say("noting the variables")
        try:
            yield
        finally:
            if self._output:
                self._output.show("", "")

    def say(self, doing: str) -> None:
        now = time.monotonic()
        if self._output and now - self._shown_at >= _PROGRESS_SECONDS:
            self._shown_at = now
            line = f"Trial, {now - self._began:.0f} s: {shorten(doing, 100)}"
            self._output.show(line, transcript_html(line, ""))
