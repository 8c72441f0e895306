"""Apply a card's fix to this kernel, and take it back."""

from __future__ import annotations

import time
import traceback
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal

from IPython.core.error import UsageError

from gpudoctor.core.diagnosis import Diagnosis, Fix, Receipt
from gpudoctor.core.wording import names
from gpudoctor.notebook.magics import NOT_THIS_KERNEL
from gpudoctor.notebook.retries import is_the_same_fault, with_tried
from gpudoctor.repair.actions import Run
from gpudoctor.repair.guard import Stopped
from gpudoctor.repair.plan import Plan
from gpudoctor.repair.run import Runner
from gpudoctor.repair.stack import running_frames
from gpudoctor.repair.validity import Outdated, plan_now
from gpudoctor.source.cell import Cell
from gpudoctor.source.history import History

if TYPE_CHECKING:
    from gpudoctor.notebook.display import ReceiptOutput
    from gpudoctor.notebook.doctor import GPUDoctor

_MOST_CARDS = 4  # whose fixes can still be run


@dataclass
class _Applied:
    fix: Fix
    card: Diagnosis
    runner: Runner
    cells_before: list[Cell]
    receipt: ReceiptOutput | None
    cell_count: int  # how many the history had afterwards
    error: BaseException | None = None  # until it is known what comes of that


class Fixes:
    def __init__(self, doctor: GPUDoctor) -> None:
        self._doctor, self._shell = doctor, doctor.shell
        self._cards: list[Diagnosis] = []
        self._known: set[str] = set()  # the id of every fix that this kernel has offered
        self._spent: set[str] = set()
        self._error: BaseException | None = None  # that of the last card, if a fix goes on in its frames
        self._last: _Applied | None = None
        self._is_running = False

    def offer(self, card: Diagnosis, error: BaseException | None = None) -> None:
        self._cards = [*(other for other in self._cards if other is not card), card][-_MOST_CARDS:]
        self._known |= {fix.id for fix in card.fixes}
        if error is not None and any(fix.recipe and fix.recipe.resumes for fix in card.fixes):
            self._error = error

    def is_applied(self, fix_id: str) -> bool:
        return fix_id in self._spent

    def let_go(self) -> None:
        """Drop what is kept for Undo and for going on inside a helper."""
        self._error = None
        if not self._is_running:
            self._last = None

    def apply(self, fix_id: str, body: str | None = None) -> Any:
        """`body` is the text under `%%gpudoctor apply`. A button gives none."""
        __tracebackhide__ = True
        # These two raise nothing, so that a fix's cell which was left in a notebook does not stop Run All.
        if fix_id not in self._known:
            return print(NOT_THIS_KERNEL)
        if fix_id in self._spent:
            return print("This fix has run already, so nothing was done. Its cell can be deleted.")
        offers = [(fix, card) for card in self._cards for fix in card.fixes if fix.id == fix_id]
        if not offers:
            raise UsageError("This card is out of date: newer ones have followed. Nothing was changed.")
        fix, card = offers[-1]
        if body is not None and body.strip() != fix.code.partition("\n")[2].strip():
            raise UsageError("This cell is no longer the fix that was offered. Make your changes in your own cells.")
        history = History(self._doctor.history.cells[:-1])
        try:
            planned = plan_now(fix, history, self._shell.user_ns)
            rescued = self._rescued(planned, history)
        except Outdated as reason:
            raise UsageError(f"This card is out of date: {reason}. Nothing was changed. Run the cell again.") from None
        self._last = None  # before the copies for this one are made
        runner = Runner(planned, self._shell.user_ns, self._shell.transform_cell, rescued)
        cells = runner.cells_afterwards(self._doctor.number if body is None else None)
        self._doctor.rewrite_history(cells, fix.code)
        receipt = self._doctor.display.receipt(Receipt(fix, "applied")) if fix.kind == "repair" else None
        self._last = applied = _Applied(fix, card, runner, list(history.cells), receipt, len(cells))
        self._spent.add(fix_id)
        return self._run(applied, cells[-1])

    def _run(self, applied: _Applied, last_cell: Cell) -> Any:
        __tracebackhide__ = True
        runner, began = applied.runner, time.time()
        self._is_running = True
        try:
            result = runner.run()
        except Stopped as reason:
            self._roll_back(applied)
            message = (
                f"The fix was stopped and taken back, because {reason}. Make its edits, then use Restart and Run All."
            )
            raise UsageError(message) from None
        except BaseException as error:
            applied.error = error
            raise
        finally:
            self._is_running = False
            last_cell.began, last_cell.seconds = began, time.time() - began
        if applied.fix.kind == "repair":
            self._keep(applied)
        else:
            self._roll_back(applied)
        return result

    def after_failure(self, found: Diagnosis | None) -> Diagnosis | None:
        """If a fix has raised: keep it where it got further, and else take it back. The result is the card to show."""
        applied = self._last
        if applied is None or applied.error is None:
            return found
        error, applied.error = applied.error, None
        is_the_same = found is not None and is_the_same_fault(found, applied.card)
        if applied.fix.kind != "repair":
            self._roll_back(applied)
            return found and replace(found, fixes=())
        if not self._got_further(applied, error, found, is_the_same):
            self._roll_back(applied)
            how = "the cell failed in the same way" if is_the_same else f"ended in `{type(error).__name__}`"
            return with_tried(applied.card, applied.card, applied.fix, f"{how}, so it was taken back")
        self._keep(applied)
        if found and applied.runner.plan.recipe.incident.is_silent:
            return replace(found, fixes=())  # they would take the rest of the cell for unfinished
        return with_tried(found, applied.card, applied.fix) if found and is_the_same else found

    def _got_further(self, applied: _Applied, error: BaseException, found: Diagnosis | None, is_the_same: bool) -> bool:
        runner, action = applied.runner, applied.runner.action
        variables = [value for frame, _ in traceback.walk_tb(error.__traceback__) for value in frame.f_locals.values()]
        if runner.transaction.has_trained([*self._shell.user_ns.values(), *variables]):
            return True
        if not isinstance(action, Run) or not runner.is_at_new_work:
            return False
        has_a_next_fix = (
            found is not None
            and not is_the_same
            and any(fix.edits or fix.recipe for fix in found.fixes if fix.kind == "repair")
        )
        return action.guard != "retry" or action.resumes or has_a_next_fix or isinstance(error, KeyboardInterrupt)

    def undo(self, fix_id: str | None = None) -> None:
        applied = self._last
        if applied is None or fix_id not in (None, applied.fix.id):
            raise UsageError("There is no fix to take back. Only the last one can be, and only in its own kernel.")
        later = self._doctor.history.cells[applied.cell_count : -1]
        changed = {*applied.runner.transaction.before, *applied.runner.changed_in_place}
        history = History(later)
        for cell in later:
            usages = [statement.usage for statement in history.statements(cell) if not statement.is_import]
            if both := changed & {key.partition(".")[0] for usage in usages for key in usage.binds | usage.updates}:
                raise UsageError(
                    f"Undo would throw away what cell [{cell.number}] has since done to {names(sorted(both))}."
                )
        applied.cells_before += later
        applied.receipt = self._doctor.display.receipt(Receipt(applied.fix, "undone"))
        self._roll_back(applied, "undone")
        self._doctor.present(applied.card)

    def _keep(self, applied: _Applied) -> None:
        runner = applied.runner
        runner.transaction.close(runner.transaction.rebound() - self._shell.user_ns_hidden.keys())
        notes = list(runner.checkpoints.notes)
        if runner.transaction.too_large:
            notes.append(f"Undo cannot restore {names(runner.transaction.too_large)}: there was no room for a copy.")
        if applied.receipt and notes:
            applied.receipt.update(notes=tuple(notes))

    def _roll_back(self, applied: _Applied, state: Literal["rolled back", "undone"] = "rolled back") -> None:
        transaction = applied.runner.transaction
        if state == "rolled back":
            transaction.close(transaction.rebound() - self._shell.user_ns_hidden.keys())
        transaction.roll_back()
        self._doctor.rewrite_history(applied.cells_before)
        self._spent.discard(applied.fix.id)
        self._last = None
        if applied.receipt:
            applied.receipt.update(state=state)

    def _rescued(self, planned: Plan, history: History) -> list[dict[str, Any]]:
        if planned.rest is None:
            return []
        frames = running_frames(self._error, history)
        lines = tuple((history.position_of(cell), line) for _, cell, line in frames)
        if lines != planned.recipe.incident.lines:
            raise Outdated("the variables of the helper that failed are gone")
        resumed = frames[: len(planned.rest.levels)]  # a helper that starts over must not keep its tensors
        return [{} if depth == 0 else dict(frame.f_locals) for depth, (frame, _, _) in enumerate(resumed)]
