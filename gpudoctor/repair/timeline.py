"""The statements of the edited notebook in the order in which they ran, each beside what ran in its place."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from typing import Literal

from gpudoctor.repair.flow.values import Footprint
from gpudoctor.repair.modules import as_statement
from gpudoctor.repair.recipe import Order, Recipe
from gpudoctor.repair.shortcuts import shortcut_for
from gpudoctor.source.cell import Cell
from gpudoctor.source.history import History
from gpudoctor.source.statement import Statement, statements_of

Status = Literal[
    "done",  # it ran as it stands
    "changed",  # it ran, but has been edited or is to run again
    "added",  # it is new
    "removed",  # it ran, and is no longer there
    "broken",  # it failed or was interrupted, and what it did until then stays
    "undone",  # the statement that has just failed, whose work so far is to be taken back
    "unfinished",  # that statement as it now stands, and the rest of its cell
]


@dataclass(eq=False)
class Step:
    status: Status
    statement: Statement  # what would run
    ran: tuple[Statement, ...] = ()  # what ran in its place, unless it is "done"
    position: int = 0
    footprint: Footprint = field(default_factory=Footprint)
    past: Footprint = field(default_factory=Footprint)  # that of what really ran
    is_redone: bool = False  # it finished, but with the fault, so even its training is done again
    is_spoilt: bool = False  # it trained with the same fault, so its training is worth nothing
    is_settled: bool = False  # no change reaches it; see `Recipe.settled`
    makes_a_loader: bool = False  # see `Recipe.loaders`

    @property
    def original(self) -> Statement:
        """The statement as it ran, or the new one if nothing ran in its place."""
        return self.ran[0] if self.ran else self.statement

    @property
    def had_finished(self) -> bool:
        """Whether it ran to its end, and is still in the notebook."""
        return self.status in ("done", "changed")

    @property
    def place(self) -> str:
        return f"cell [{self.original.cell.number}], line {self.original.first_line}"

    def stands_for(self, order: Order) -> bool:
        """Whether the statement at this place in the history is the last that ran in its place."""
        return bool(self.ran) and self.ran[-1].order == order

    def redo(self) -> None:
        """Mark it as having finished with the fault."""
        self.status, self.ran, self.is_redone = "changed", self.ran or (self.statement,), True


@dataclass(frozen=True)
class Approach:
    """The choices between ways to meet one recipe."""

    goes_forward: bool = False  # work on today's values where that does the same as an edited statement
    resumes: bool = False  # go on inside the failed statement
    dropped_runs: frozenset[int] = frozenset()  # the positions of cells that were run again straight away


def edited_cells(history: History, recipe: Recipe) -> list[Cell]:
    cells = list(history.cells)
    for position, revision in recipe.revisions.items():
        old = cells[position]
        cells[position] = new = replace(old, raw=revision.text, transformed="", previous=old)
        new.failed_line = old.failed_line and new.line_now(old, old.failed_line)
        new.resumed_at = old.resumed_at and new.line_now(old, old.resumed_at)
    return cells


def timeline(history: History, cells: list[Cell], recipe: Recipe, approach: Approach) -> list[Step]:
    """The steps in the order in which they would run. `cells` are those of the history, edited."""
    steps = [step for position in range(len(cells)) for step in _steps_of(history, cells, position, recipe)]
    steps = [step for step in steps if step.status != "added" or step.statement.order[0] not in approach.dropped_runs]
    steps = list(_with_shortcuts(steps, recipe, approach))
    for step in steps:
        order = step.original.order
        _adjust_status(step, history, recipe, approach)
        step.is_settled = step.status == "done" and order in recipe.settled
        step.makes_a_loader = order in recipe.loaders
        had_the_fault = order in recipe.redone or (recipe.incident.is_silent and order == recipe.incident.at)
        if had_the_fault and step.had_finished:
            step.redo()
    again = [Step("added", step.statement) for step in steps if step.statement.order in recipe.reruns_today]
    # The unfinished work comes after any cells that the user has run since it failed.
    steps = sorted([*steps, *again], key=lambda step: step.status == "unfinished")
    for position, step in enumerate(steps):
        step.position = position
    return steps


def _adjust_status(step: Step, history: History, recipe: Recipe, approach: Approach) -> None:
    """Apply what the recipe and the approach ask for besides the edits."""
    order = step.original.order
    if step.had_finished and (order in recipe.skips or order[0] in approach.dropped_runs):
        step.status, step.ran = "removed", step.ran or (step.statement,)
    elif step.status == "done" and order in recipe.reruns:
        step.status, step.ran = "changed", (step.statement,)
    elif step.status == "broken" and not approach.resumes and _is_an_earlier_try(step, history, recipe):
        step.status = "removed"
    elif step.status == "undone" and approach.resumes:
        step.status = "broken"


def _steps_of(history: History, cells: list[Cell], position: int, recipe: Recipe) -> Iterator[Step]:
    if cells[position].written_file:
        before, after = (as_statement(cell, position) for cell in (history.cells[position], cells[position]))
        yield Step("done", before) if before.gist == after.gist else Step("changed", after, (before,))
        return
    old = {statement.order[1]: statement for statement in history.statements(history.cells[position])}
    is_the_failed_cell = position == recipe.incident.at[0] and recipe.incident.is_unfinished
    for new, ran, anchor in _pairs(old, cells[position], position, recipe):
        if all(statement.status == "done" for statement in ran or [anchor]):
            yield _step_before_the_failure(new, ran)
            continue
        began = tuple(statement for statement in ran if statement.status != "pending")
        if began:
            yield Step("undone" if is_the_failed_cell else "broken", began[-1], began)
        if new and is_the_failed_cell:
            yield Step("unfinished" if ran or anchor.status == "pending" else "added", new, ran)


def _step_before_the_failure(new: Statement | None, ran: tuple[Statement, ...]) -> Step:
    """The step for a place that its cell has got past, or at which the user has stopped it."""
    if new is None:
        return Step("removed", ran[0], ran)
    if not ran:
        return Step("added", new)
    if ran[0].cell.interrupted and _was_running(ran[0]):
        return Step("broken", ran[0], ran)
    if [new.gist] == [statement.gist for statement in ran]:
        return Step("done", ran[0])
    return Step("changed", new, ran)


def _pairs(
    old: dict[int, Statement], cell: Cell, position: int, recipe: Recipe
) -> Iterator[tuple[Statement | None, tuple[Statement, ...], Statement]]:
    """Each new statement, those that it was made from, and the old one at whose place it stands."""
    revision = recipe.revisions.get(position)
    if revision is None:
        yield from ((statement, (statement,), statement) for statement in old.values())
        return
    waiting = dict(old)
    for new in statements_of(replace(cell, failed_line=None, resumed_at=0), position):
        source = revision.sources[new.order[1]]
        if source.anchor not in old:
            continue
        for index in [index for index in waiting if index < source.anchor and index not in source.made_from]:
            yield None, (waiting[index],), waiting.pop(index)
        # Where one statement became several, the first stands for it.
        ran = tuple(waiting.pop(index) for index in source.made_from if index in waiting)
        is_behind_the_failure = (source.is_after or source.made_from) and old[source.anchor].status == "failed"
        anchor = replace(old[source.anchor], status="pending") if is_behind_the_failure else old[source.anchor]
        yield new, ran, anchor
    yield from ((None, (statement,), statement) for statement in waiting.values())


def _is_an_earlier_try(step: Step, history: History, recipe: Recipe) -> bool:
    """Whether the failed cell had failed just so in the runs right before."""
    position, failed_at = step.statement.order[0], recipe.incident.at
    runs = history.cells[position : failed_at[0] + 1]
    return step.statement.order[1] == failed_at[1] and all(cell.raw == runs[-1].raw for cell in runs) and len(runs) > 1


def _was_running(statement: Statement) -> bool:
    return statement.first_line <= (statement.cell.failed_line or 0) <= statement.last_line


def _with_shortcuts(steps: list[Step], recipe: Recipe, approach: Approach) -> Iterator[Step]:
    """An edited statement with a shortcut counts as it ran, and the shortcut follows it."""
    following: dict[Order, list[str]] = {}
    for shortcut in recipe.shortcuts:
        following.setdefault(shortcut.after, []).append(shortcut.code)
    settings = {shortcut.edited for shortcut in recipe.shortcuts}
    for step in steps:
        ran = step.original
        codes = following.pop(ran.order, []) if step.had_finished else []
        if step.status == "changed" and ran.order in settings:
            step = Step("done", ran)
        elif step.status == "changed" and approach.goes_forward and (code := shortcut_for(ran, step.statement)):
            step, codes = Step("done", ran), [code, *codes]
        yield step
        yield from (Step("added", statement) for code in codes for statement in loose_statements(code))


def loose_statements(code: str) -> Collection[Statement]:
    """Those of code that stands in no cell."""
    return statements_of(Cell(0, code), -1)
