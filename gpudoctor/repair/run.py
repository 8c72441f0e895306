"""Carry out a plan, inside a transaction and under the guard."""

from __future__ import annotations

import ast
import linecache
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

from gpudoctor.core.wording import names
from gpudoctor.probes import backends
from gpudoctor.repair.actions import Action, Keep, KeepChance, Run, actions_of
from gpudoctor.repair.checkpoints import Checkpoints
from gpudoctor.repair.file_keeper import FileKeeper
from gpudoctor.repair.flow.values import Store
from gpudoctor.repair.guard import Guard, Stopped
from gpudoctor.repair.modules import load_again, write_again
from gpudoctor.repair.plan import Plan
from gpudoctor.repair.rescue import Rescue
from gpudoctor.repair.resume import RESCUE
from gpudoctor.repair.timeline import loose_statements
from gpudoctor.repair.transaction import Transaction
from gpudoctor.repair.weights import Carry, copy_weights
from gpudoctor.source.cell import Cell
from gpudoctor.source.statement import Statement


class Runner:
    def __init__(
        self,
        plan: Plan,
        namespace: dict[str, Any],
        transform: Callable[[str], str],
        rescued: Sequence[Mapping[str, Any]] = (),
    ) -> None:
        """`transform` turns magics into Python. `rescued` are the locals of each level of the failed statement."""
        self.plan, self._namespace, self._transform, self._rescued = plan, namespace, transform, rescued
        self._actions = actions_of(plan, namespace)
        backends.active().restore_weights()  # before the transaction, as Undo must not empty a model again
        self.changed_in_place = dict(_changed_in_place(plan))
        self.transaction = Transaction(namespace, self.changed_in_place.items())
        # Work that goes on where it stopped repeats nothing, so its files are written as the user meant.
        began = math.inf if plan.rest else plan.cells[plan.recipe.incident.at[0]].began
        self.checkpoints = Checkpoints(began, namespace)
        self._repeats = plan.recipe.incident.repeats
        self._guard = FileKeeper(namespace, self.checkpoints.notes) if self._repeats else Guard(namespace)
        self.action: Action | None = None  # the one that is running, or that has failed

    def run(self) -> Any:
        """The result is the value of the last expression, as that of a cell. Raises `Stopped`, or the user's error."""
        __tracebackhide__ = True
        for cell in {*(self.plan.cells[position] for position in self.plan.recipe.revisions), *self._cells_that_run()}:
            _register(cell)
        result = None
        with ExitStack() as stack:
            for preparation in self.plan.recipe.preparations:
                for statement in loose_statements(preparation.afterwards):
                    stack.callback(self._execute, statement)
            is_looking_after = self._repeats
            for action in self._actions:
                self.action = action
                if isinstance(action, Run) and action.guard in ("redo", "retry") and not is_looking_after:
                    is_looking_after = True
                    stack.enter_context(self.checkpoints.looked_after())
                result = self._do(action)
        self.action = None
        return result

    def _do(self, action: Action) -> Any:
        __tracebackhide__ = True
        if isinstance(action, Keep):
            self.transaction.keep(action.name)
        elif isinstance(action, KeepChance):
            self.transaction.keep_chance()
        elif isinstance(action, Carry):
            left_out = copy_weights(self.transaction.before[action.name], self._namespace[action.name])
            if left_out and action.must_fit:
                raise Stopped(f"the trained weights do not fit {names(left_out)} in the new `{action.name}`")
        elif action.statement.cell.written_file:
            self.transaction.also_undo(write_again(action.statement.cell))
            with self._guard.watching(action.guard):
                load_again(action.statement.cell)
        elif action.resumes:
            with self._guard.watching(action.guard):
                self._resume(action.statement)
        else:
            with self._guard.watching(action.guard):
                return self._execute(action.statement)
        return None

    def _resume(self, statement: Statement) -> None:
        __tracebackhide__ = True
        assert self.plan.rest is not None
        self._namespace[RESCUE] = Rescue(self.plan.rest, self._rescued, self._namespace)
        try:
            self._run_nodes(self.plan.rest.rests[0], statement.cell)
        finally:
            del self._namespace[RESCUE]

    def _execute(self, statement: Statement) -> Any:
        """Compiled at its own line of its own cell, so that a traceback and the next fix point there."""
        __tracebackhide__ = True
        nodes = [statement.node]
        if statement.runs_magic:
            module = ast.parse(self._transform(statement.code))
            nodes = ast.increment_lineno(module, statement.first_line - 1).body
        if len(nodes) == 1 and isinstance(nodes[0], ast.Expr):
            value = eval(
                compile(ast.Expression(nodes[0].value), statement.cell.file, "eval", dont_inherit=True), self._namespace
            )
            return None if statement.text.rstrip().endswith(";") else value
        self._run_nodes(nodes, statement.cell)
        return None

    def _run_nodes(self, nodes: list[ast.stmt], cell: Cell) -> None:
        __tracebackhide__ = True
        module = ast.fix_missing_locations(ast.Module(nodes, []))
        exec(compile(module, cell.file, "exec", dont_inherit=True), self._namespace)

    def _cells_that_run(self) -> Iterator[Cell]:
        yield from (action.statement.cell for action in self._actions if isinstance(action, Run))
        if self.plan.rest:
            yield from (level.cell for level in self.plan.rest.levels)

    @property
    def is_at_new_work(self) -> bool:
        """Whether the kernel is up to date, and the action at hand belongs to the unfinished work."""
        unfinished = [step.statement for step in self.plan.replay.needed if step.status == "unfinished"]
        return isinstance(self.action, Run) and self.action.statement in unfinished

    def cells_afterwards(self, number: int | None = None) -> list[Cell]:
        """The history as if the edited notebook had run. `number` is a new one for the failed cell."""
        incident, cells = self.plan.recipe.incident, list(self.plan.cells)
        position = incident.at[0]
        finished = replace(cells[position], failed_line=None, number=number or cells[position].number)
        if position < len(cells) - 1 and incident.is_unfinished:
            first = next((step for step in self.plan.replay.steps if step.status == "unfinished"), None)
            cells += [replace(finished, resumed_at=first.statement.node.lineno)] if first else []
        else:
            cells[position] = finished
        return cells


def _register(cell: Cell) -> None:
    """Tracebacks and AutoGraph read a function's source from here."""
    lines = [f"{line}\n" for line in cell.python.split("\n")]
    linecache.cache[cell.file] = (len(cell.python), None, lines, cell.file)


def _changed_in_place(plan: Plan) -> Iterator[tuple[str, bool]]:
    """The names of today's objects that the plan changes, each with whether that goes for their contents too."""
    replay = plan.replay
    changed = {change.store for step in replay.needed for change in step.footprint.mutations}
    changed |= {source for step in replay.needed for source in step.footprint.draws if source}
    changed = {store for store in changed if not replay.is_remade(store)}
    reached: set[Store] = set()
    values = replay.flow.at_the_failure.values
    for name, value in values.items():
        if value.stores & changed:
            reached |= value.stores
            yield name, bool((value.reachable() - value.stores) & changed)
    for name, value in values.items():
        if value.stores and not value.stores & changed and (value.reachable() & changed) - reached:
            yield name, True
