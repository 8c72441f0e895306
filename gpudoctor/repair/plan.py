"""From a recipe to the actions that bring this kernel up to date."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace

from gpudoctor.core.objects import is_a
from gpudoctor.repair import soundness
from gpudoctor.repair.flow.values import NOTHING
from gpudoctor.repair.frozen import TRAINS, frozen_steps
from gpudoctor.repair.keras_state import half_built
from gpudoctor.repair.recipe import Recipe
from gpudoctor.repair.replay import Replay, Unsound
from gpudoctor.repair.resume import CannotResume, Continuation, continuation
from gpudoctor.repair.stack import levels_of
from gpudoctor.repair.staleness import overlap
from gpudoctor.repair.timeline import Approach, Step, edited_cells, timeline
from gpudoctor.repair.tracing import Flow, Stop, trace
from gpudoctor.repair.weights import Carry, carries, saved_models
from gpudoctor.source.cell import Cell
from gpudoctor.source.history import History
from gpudoctor.source.usage import root_of


@dataclass
class Plan:
    recipe: Recipe
    cells: list[Cell]  # those of the history, edited
    approach: Approach
    replay: Replay
    carries: list[Carry]
    rebuilt: set[Step] = field(default_factory=set)  # they make a model and train it, and run without the training
    rest: Continuation | None = None

    @property
    def failed(self) -> Step | None:
        """The statement that failed, as it ran."""
        steps = self.replay.flow.steps
        return next((step for step in steps if step.stands_for(self.recipe.incident.at)), None)

    @property
    def redraws(self) -> list[Step]:
        """The finished steps that will draw other numbers."""
        return [step for step in self.replay.stale_finished_steps if step.footprint.draws and self._may_differ(step)]

    def _may_differ(self, step: Step) -> bool:
        return not step.makes_a_loader and (step in self.replay.redrawn or not step.footprint.reorders)


def plan(recipe: Recipe, history: History, namespace: Mapping[str, object]) -> Plan:
    """Raises `Unsound` where only Restart and Run All will do."""
    if recipe.incident.needs_restart:
        raise Unsound(recipe.incident.needs_restart)
    return _Planner(recipe, history, namespace).best()


class _Planner:
    def __init__(self, recipe: Recipe, history: History, namespace: Mapping[str, object]) -> None:
        self._recipe, self._history, self._namespace = recipe, history, namespace
        self._cells = edited_cells(history, recipe)
        self._incident = incident = recipe.incident
        self._levels = levels_of(incident, history.cells)
        failed_cell = history.statements(history.cells[incident.at[0]])
        self._failed = next(statement for statement in failed_cell if statement.order == incident.at)
        self._loops = [node for level in self._levels for node in level.path if isinstance(node, ast.For | ast.While)]
        positions = {
            id(node): position
            for level, (position, _) in zip(self._levels, incident.lines, strict=False)
            for node in level.path
        }
        self._first_passes = [
            loop for loop in self._loops if (positions[id(loop)], loop.lineno) in incident.first_passes
        ]

    def best(self) -> Plan:
        flow = self._flow(Approach())
        undone = next((step for step in reversed(flow.steps) if step.status == "undone"), None)
        if undone and self._has_work_to_keep(undone):
            for rest in self._continuations() if self._levels else ():
                with suppress(Unsound):
                    return self._either_way(Approach(resumes=True), rest=rest)
            self._check_may_start_over(undone)
        return self._either_way(Approach(), flow)

    def _either_way(self, approach: Approach, flow: Flow | None = None, rest: Continuation | None = None) -> Plan:
        """From the origin, unless going forward is the only sound way or spares a draw."""
        try:
            plain = self._attempt(approach, flow, rest)
        except Unsound:
            with suppress(Unsound):
                return self._attempt(replace(approach, goes_forward=True), None, rest)
            raise
        if plain.redraws or any(step.footprint.is_opaque for step in plain.replay.needed if step.status == "changed"):
            with suppress(Unsound):
                forward = self._attempt(replace(approach, goes_forward=True), None, rest)
                return forward if len(forward.replay.redrawn) < len(plain.replay.redrawn) else plain
        return plain

    def _attempt(self, approach: Approach, flow: Flow | None, rest: Continuation | None) -> Plan:
        flow = flow or self._flow(approach)
        _spoil_same_fault(flow)
        frozen, rebuilt = frozen_steps(flow), set()
        replay = self._replay(flow, frozen)
        if not soundness.reaches_the_failure(replay):
            rebuilt = {step for step in soundness.skipped(replay) if self._only_makes_models(step)}
            if rebuilt:
                replay = self._replay(flow, {step: why for step, why in frozen.items() if step not in rebuilt})
        if repeated := self._repeated_runs(replay) - approach.dropped_runs:
            return self._attempt(replace(approach, dropped_runs=approach.dropped_runs | repeated), None, rest)
        soundness.check(replay, self._incident.changes_results)
        if rest and (used := _changed_among(self._with_helpers(rest.relies_on), replay)):
            raise Unsound(f"`{min(used)}` has changed since the finished part used it")
        saved = [] if self._incident.changes_results else saved_models(replay, self._namespace)
        carried = {carry.name: carry for carry in [*saved, *carries(replay, self._namespace, rebuilt)]}
        return Plan(self._recipe, self._cells, approach, replay, list(carried.values()), rebuilt, rest)

    def _flow(self, approach: Approach, first_passes: list[ast.For | ast.While] | None = None) -> Flow:
        steps = timeline(self._history, self._cells, self._recipe, approach)
        stop = Stop(self._levels[-1].path[-1], first_passes or self._first_passes) if self._levels else Stop()
        return trace(steps, self._namespace, self._failed, stop)

    def _replay(self, flow: Flow, frozen: dict[Step, str]) -> Replay:
        in_tracing = self._incident.in_tracing
        unusable = half_built(self._failed, self._namespace) if in_tracing else []
        binders = (flow.at_the_failure.binders.get(name) for name in unusable)
        changed = [flow.steps[binder] for binder in binders if binder is not None]
        for redone in (step for step in flow.steps if step.is_redone):  # it writes its checkpoints anew
            changed += [step for step in flow.steps[redone.position + 1 :] if soundness.reads_from(step, redone)]
        return Replay(flow, frozen, changed, in_tracing)

    def _only_makes_models(self, step: Step) -> bool:
        """Whether it binds only the models that it trains, so that today's weights can replace that training."""
        values = [self._namespace.get(name) for name in step.footprint.binds]
        changes_others = any(
            change.manner == "step" and change.store.creator != step.position for change in step.footprint.mutations
        )
        is_plain = isinstance(step.statement.node, ast.Assign) and step.past.effects == {TRAINS} and not changes_others
        return (
            is_plain
            and any(is_a(value, "Model") for value in values)
            and all(is_a(value, "Model", "History") for value in values)
        )

    def _repeated_runs(self, replay: Replay) -> frozenset[int]:
        """Restart and Run All runs a cell once. So where a replay needs both runs of one, the first is taken back."""
        cells = self._history.cells
        orders = {step.original.order for step in replay.needed if step.had_finished}
        return frozenset(
            position
            for position, index in orders
            if (position + 1, index) in orders and position >= 0
            if cells[position].id
            and (cells[position].id, cells[position].raw) == (cells[position + 1].id, cells[position + 1].raw)
        )

    # A statement that had trained or written before it failed

    def _continuations(self) -> Iterator[Continuation]:
        """From the failure itself if this pass has had effects, or else from the start of this pass of a loop."""
        edited = levels_of(self._incident, self._cells, self._recipe.revisions)
        steps = self._flow(Approach(), self._loops).steps
        this_pass = next(step.past for step in reversed(steps) if step.status == "undone")
        later_passes = [loop for loop in reversed(self._loops) if loop not in self._first_passes]
        starts: list[ast.AST | None] = [None] if this_pass.effects else []
        starts += later_passes if not self._incident.changes_results else []
        for start in starts:
            with suppress(CannotResume):
                yield continuation(self._levels, edited, this_pass, start)

    def _has_work_to_keep(self, undone: Step) -> bool:
        """Whether starting the failed statement over would repeat an effect or lose training."""
        past = undone.past
        if past.effects != {TRAINS}:
            return bool(past.effects)
        # A loop of single steps loses nothing by starting over, as the weights stay.
        return past.fits or not any(loop in past.effectful for loop in self._loops)

    def _check_may_start_over(self, undone: Step) -> None:
        """Training may start over, at a cost that the card states. Writes and commands may not."""
        if effects := sorted(undone.past.effects - {TRAINS}):
            raise Unsound(f"it would have to repeat the finished part of {undone.place}, which {effects[0]}")

    def _with_helpers(self, keys: set[str]) -> set[str]:
        """These keys, and all that the user's functions among them read."""
        found, waiting = set(keys), list(keys)
        while waiting:
            binding = self._history.binding(root_of(waiting.pop()), self._failed)
            new = binding.usage.deferred_reads - found if binding and binding.is_definition else set()
            found |= new
            waiting += new
        return found


def _changed_among(keys: set[str], replay: Replay) -> set[str]:
    """Those of these names, or settings such as `CFG.batch`, that the replay gives another value."""
    finished = [step for step in replay.needed if step.status != "unfinished" and not step.statement.is_import]
    bound = {name for step in finished for name in step.footprint.binds}
    mutations = [change for step in finished for change in step.footprint.mutations]
    changed = set()
    for key in keys:
        name, _, member = key.partition(".")
        stores = replay.flow.at_the_failure.values.get(name, NOTHING).stores
        if name in bound or any(change.store in stores and overlap(change.key, member or None) for change in mutations):
            changed.add(key)
    return changed


def _spoil_same_fault(flow: Flow) -> None:
    """After a silent fault, the cell's other training of that model is done again, and earlier runs are void."""
    for redone in [step for step in flow.steps if step.is_redone]:
        cell = redone.ran[0].cell
        networks = {store for store in redone.past.trained if store.kind == "network"}
        for step in flow.steps:
            own = step.original.cell
            if step is redone or not step.past.trained & networks or not own.is_same_cell(cell):
                continue
            if own is cell and step.had_finished:
                step.redo()
            else:
                step.is_spoilt = True
