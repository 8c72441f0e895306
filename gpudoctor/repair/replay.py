"""Choose the steps to run, so that the kernel ends up as Restart and Run All of the edited notebook would leave it.

Two passes take turns until neither finds more. `spread` goes forward from the changes. `Replay` goes backward from
the final values: a step is needed if one of them, or a needed step, depends on something that the kernel lacks.
"""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Collection

from gpudoctor.repair.flow.values import Key, Mutation, Store, Value
from gpudoctor.repair.frozen import FAILED, TRAINS
from gpudoctor.repair.staleness import overlap, spread
from gpudoctor.repair.timeline import Step
from gpudoctor.repair.tracing import Flow

_Write = tuple[Step, Mutation]


class Unsound(Exception):
    """No replay gives what Restart and Run All would. The message completes "…, because"."""


class Replay:
    def __init__(self, flow: Flow, frozen: dict[Step, str], also_changed: Collection[Step], retraces: bool) -> None:
        self.flow, self.frozen = flow, frozen
        self._steps, self._retraces = flow.steps, retraces
        self._writes: dict[Store, list[_Write]] = defaultdict(list)
        self._past_writes: dict[Store, list[_Write]] = defaultdict(list)
        for step in flow.steps:
            for mutation in step.footprint.mutations:
                self._writes[mutation.store].append((step, mutation))
            for mutation in step.past.mutations:
                self._past_writes[mutation.store].append((step, mutation))
        self.changed = {step for step in flow.steps if _is_a_change(step)} | set(also_changed)
        self.redrawn: set[Step] = set()  # they cannot be shown to give the same again
        renewed: set[Step] = set()
        while True:
            self.staleness = spread(flow.steps, self.changed | self.redrawn, renewed, frozen)
            self._remade = {step.position for step in self.staleness.stale | self.staleness.renewed}
            redrawn = set(self.redrawn)
            self.needed = self._find_needed()
            more = {step for step in self.needed if step.status == "done" and step.position not in self._remade}
            if not more and redrawn == self.redrawn:
                break
            renewed |= more

    @property
    def steps(self) -> list[Step]:
        return sorted(self.needed, key=lambda step: step.position)

    @property
    def stale_finished_steps(self) -> list[Step]:
        """Those that had finished without the fault, and run again on other values."""
        finished = (step for step in self.steps if step.had_finished and not step.is_redone)
        return [step for step in finished if step in self.staleness.stale]

    def is_remade(self, store: Store) -> bool:
        return store.creator is not None and self._steps[store.creator] in self.needed

    def finished_training(self, store: Store) -> list[Step]:
        writes = self._past_writes.get(store, ())
        return [
            step
            for step, mutation in writes
            if mutation.manner == "train" and step in self.frozen and not step.is_spoilt
        ]

    def _find_needed(self) -> set[Step]:
        self._needed: set[Step] = set()
        self._waiting: list[Step] = []
        for step in self._steps:
            is_asked_for = step in self.changed and step.status != "removed" and not _may_be_superseded(step)
            if step.status == "unfinished" or (is_asked_for and step not in self.frozen):
                self._need(step)
        self._need_final_values()
        while self._waiting:
            self._need_inputs(self._waiting.pop())
        return self._needed

    def _need_final_values(self) -> None:
        final = self.flow.at_the_end
        for name, binder in final.binders.items():
            if binder is None:
                continue
            value = final.values.get(name)
            keeps_its_state = value and _is_generator(value) and self._steps[binder] not in self.staleness.stale
            if not keeps_its_state:
                self._need_name(name, binder)
        for store in final.stores():
            self._need_part(store, None, len(self._steps))

    def _need(self, step: Step) -> None:
        if step in self.frozen:
            raise Unsound(f"it would have to repeat {step.place}, which {self.frozen[step]}")
        if step not in self._needed:
            self._needed.add(step)
            self._waiting.append(step)

    def _need_inputs(self, step: Step) -> None:
        footprint = step.footprint
        for name, binder in footprint.reads.items():
            if binder is not None:
                self._need_name(name, binder)
            elif self.flow.todays_binders.get(name) == step.position:
                raise Unsound(f"the value that `{name}` had before {step.place} is lost")
        changed_in_part = {(change.store, change.key) for change in footprint.mutations if change.manner == "step"}
        for store, key in footprint.inspects | changed_in_part:
            if store.creator != step.position:
                self._need_part(store, key, step.position)
        self._need_fresh_trainers(step)
        self._need_fresh_traces(step)
        if step.had_finished:
            self._need_same_draws(step)

    # Names

    def _need_name(self, name: str, binder: int) -> None:
        if not self._is_at_hand(name, binder):
            self._need(self._steps[binder])

    def _is_at_hand(self, name: str, binder: int) -> bool:
        """Whether the value that the name has today is the one that this step gives it."""
        today = self.flow.todays_binders.get(name)
        if today is None or binder in self._remade or today in self._remade:
            return False
        return today == binder or _stands_in_for(name, self._steps[today], self._steps[binder])

    # Objects

    def _need_part(self, store: Store, key: Key, position: int) -> None:
        """Bring one part of an object to what it should be just before a position."""
        is_gone = store.creator is not None and self._steps[store.creator].status in ("removed", "undone")
        if is_gone or store.kind in ("fixed", "random"):
            return
        writes = [(step, change) for step, change in self._writes.get(store, ()) if step.position < position]
        if store.creator is not None and store.creator in self._remade:
            self._need(self._steps[store.creator])
            self._need_writes(store, _overlapping(writes, key))
            return
        # Today's object will do, but for the parts that have changed too late or are to change in another way.
        for spoilt in {mutation.key for mutation in self._spoilers(store, position) if overlap(key, mutation.key)}:
            self._need_part_afresh(store, spoilt, writes)
        self._need_remade_writes(writes, key)

    def _need_part_afresh(self, store: Store, key: Key, writes: list[_Write]) -> None:
        """Start from the last step that overwrote the part, or else from the making of the object."""
        setters = _setters(writes, key)
        if setters and setters[-1] not in self.frozen:
            since = [(step, mutation) for step, mutation in writes if step.position >= setters[-1].position]
            self._need_writes(store, _overlapping(since, key))
        elif store.creator is None:
            raise Unsound("it would need an object as it was before a later statement changed it in place")
        else:
            self._need(self._steps[store.creator])

    def _need_remade_writes(self, writes: list[_Write], key: Key) -> None:
        """Today's object lacks what the steps that are made again would now write into it."""
        for step, mutation in _overlapping(writes, key):
            if step.position not in self._remade or step in self.frozen or mutation.manner == "build":
                continue
            is_overwritten = any(setter.position > step.position for setter in _setters(writes, mutation.key))
            if not is_overwritten:
                self._need(step)

    def _spoilers(self, store: Store, position: int) -> list[Mutation]:
        """The changes that today's object has had, and should not have had by this position."""
        return [
            change
            for step, change in self._past_writes.get(store, ())
            if change.manner in ("step", "set") and step.position != store.creator
            if step.position >= position or step.position in self._remade or step.status == "undone"
        ]

    def _need_writes(self, store: Store, writes: list[_Write]) -> None:
        """Repeat these writes, but for those that are overwritten or whose result comes in another way."""
        trainings = self.finished_training(store) if store.kind == "network" else []
        last_setters = {change.key: step.position for step, change in writes if change.manner == "set"}
        for step, change in writes:
            is_overwritten = change.key is not None and step.position < last_setters.get(change.key, -1)
            is_carried_over = change.key == "weights" and bool(trainings) and step.position >= trainings[0].position
            is_spent = step in self.frozen and store.kind in ("network", "trainer", "iterator")
            has_failed = self.frozen.get(step) == FAILED and not step.statement.is_compound
            if not (is_overwritten or (is_carried_over and not step.is_redone) or is_spent or has_failed):
                self._need(step)

    def _need_fresh_trainers(self, step: Step) -> None:
        """Make an optimizer or a callback anew with its model, as it stays tied to the variables that it first saw."""
        footprint = step.footprint
        used = {mutation.store for mutation in footprint.mutations} | footprint.links
        is_new_model = any(
            store.kind == "network" and store.creator in self._remade - {step.position} for store in used
        )
        for store in used:
            starts_over = step.is_redone and store in footprint.trained and store.kind in ("network", "trainer")
            if starts_over or (is_new_model and self._is_tied(store)):
                self._need_creator(store)

    def _is_tied(self, store: Store) -> bool:
        has_trained = any(mutation.manner == "train" for _, mutation in self._past_writes.get(store, ()))
        if store.kind != "trainer" or not has_trained:
            return False
        # A checkpoint that has seen finished training must go on knowing the best score.
        return "ptimizer" in store.path or not self.finished_training(store)

    def _need_fresh_traces(self, step: Step) -> None:
        """Define a `tf.function` anew, as its trace holds the values that it first saw."""
        reads_new_values = any(binder in self._remade for binder in step.footprint.reads.values())
        if not (reads_new_values or (self._retraces and step.status == "unfinished")):
            return
        for store in step.footprint.traces:
            if store.creator is not None and not isinstance(self._steps[store.creator].statement.node, ast.ClassDef):
                self._need_creator(store)

    def _need_creator(self, store: Store) -> None:
        if store.creator is not None and (store.kind == "network" or self._steps[store.creator] not in self.frozen):
            self._need(self._steps[store.creator])

    # Chance

    def _need_same_draws(self, step: Step) -> None:
        """A draw comes out the same if its seed and every draw since can be repeated."""
        if step.footprint.is_opaque:
            self.redrawn.add(step)
        for source in step.footprint.draws:
            chain = self._repeatable_draws(source, step)
            for other in chain or ():
                self._need(other)
            if chain is None or not self.staleness.stale.isdisjoint(chain):
                self.redrawn.add(step)

    def _repeatable_draws(self, source: Store | None, step: Step) -> list[Step] | None:
        """The step that seeded a generator, and those that drew from it before this one. None if one cannot run."""
        if source is None or source.creator is None or not source.is_seeded:
            return None
        between = self._steps[source.creator : step.position]
        drawers = [other for other in between[1:] if source in other.past.draws | other.footprint.draws]
        chain = [*between[:1], *drawers]
        is_global = self._steps[source.creator].footprint.seeds
        has_hidden_draws = is_global and any(other.past.is_opaque or TRAINS in other.past.effects for other in between)
        is_lost = any(other in self.frozen or other.status in ("removed", "undone") for other in chain)
        return None if has_hidden_draws or is_lost else chain


def _is_a_change(step: Step) -> bool:
    is_edited = step.status == "unfinished" and [step.statement.gist] != [statement.gist for statement in step.ran]
    return is_edited or step.status in ("changed", "added", "removed")


def _may_be_superseded(step: Step) -> bool:
    """An edited statement runs only if its results are needed, as they may all have been replaced since."""
    has_results = step.footprint.binds or any(mutation.manner != "build" for mutation in step.footprint.mutations)
    is_work = step.is_redone or (step.status == "added" and step.footprint.effects)
    return step.status in ("changed", "added") and bool(has_results) and not is_work


def _overlapping(writes: list[_Write], key: Key) -> list[_Write]:
    return [(step, mutation) for step, mutation in writes if overlap(key, mutation.key)]


def _setters(writes: list[_Write], key: Key) -> list[Step]:
    """The steps that overwrite all of this part."""
    return [step for step, mutation in writes if mutation.manner == "set" and mutation.key == key]


def _is_generator(value: Value) -> bool:
    """It keeps today's state, so that later draws do not repeat earlier ones."""
    return bool(value.stores) and all(store.kind == "random" for store in value.stores)


def _stands_in_for(name: str, today: Step, wanted: Step) -> bool:
    """A constant, a function or an import from a later run of the same statement, or of the same cell."""
    values = [step.footprint.binds.get(name) for step in (today, wanted)]
    may_change = any(value is None or any(not store.body for store in value.stores) for value in values)
    if today.status != "done" or may_change:
        return False
    if today.statement.is_import and wanted.statement.is_import:
        return values[0] == values[1]
    is_self_contained = today.statement.is_definition or not today.footprint.reads
    own, other = today.statement.cell, wanted.statement.cell
    is_a_later_run = own is not other and own.id is not None and own.id == other.id
    is_the_same_code = is_a_later_run or today.statement.gist == wanted.statement.gist
    return is_self_contained and not today.footprint.draws and is_the_same_code
