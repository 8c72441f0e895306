"""Give each step of a timeline its footprint, sharpened by what the kernel holds today."""

from __future__ import annotations

import ast
import sys
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from gpudoctor.core.objects import is_a
from gpudoctor.probes.layers import has_trained
from gpudoctor.repair.flow.live import kind_of, path_of
from gpudoctor.repair.flow.reader import Reader, words_in
from gpudoctor.repair.flow.values import NOTHING, Footprint, Kind, Mutation, Store, Value, join, whole
from gpudoctor.repair.timeline import Step
from gpudoctor.source.statement import Statement


@dataclass(frozen=True)
class Names:
    """The global names at one point of a timeline."""

    values: Mapping[str, Value]
    binders: Mapping[str, int | None]

    def stores(self) -> set[Store]:
        """All the objects that can be reached from them."""
        return {store for value in self.values.values() if value.stores for store in value.reachable()}


@dataclass(frozen=True)
class Flow:
    steps: Sequence[Step]
    at_the_failure: Names  # just before the unfinished work
    at_the_end: Names
    todays_binders: Mapping[str, int]  # the step that really gave each name the value that it has


@dataclass(frozen=True)
class Stop:
    """How far the failed statement got."""

    node: ast.AST | None = None  # the innermost of the user's statements that was running
    first_passes: Collection[ast.AST] = ()  # the loops around it that were in their first pass


def trace(steps: Sequence[Step], namespace: Mapping[str, object], failed: Statement, stop: Stop) -> Flow:
    return _Tracing(steps, namespace, failed, stop).flow()


class _Tracing:
    def __init__(self, steps: Sequence[Step], namespace: Mapping[str, object], failed: Statement, stop: Stop) -> None:
        self._steps, self._namespace, self._failed, self._stop = steps, namespace, failed, stop
        self._reader = Reader(namespace)
        self._state = self._reader.state
        self._has_edited_helpers = False
        self._arrays: dict[Store, Any] = {}
        self._last_binders = {
            name: step
            for step in steps
            if step.status not in ("added", "unfinished")
            for statement in step.ran or [step.statement]
            for name in statement.usage.binds
            if statement.status == "done" or statement.is_compound
        }

    def flow(self) -> Flow:
        at_the_failure = None
        todays_binders: dict[str, int] = {}
        for step in self._steps:
            if step.status == "unfinished" and at_the_failure is None:
                at_the_failure = self._names()
            self._read(step)
            todays_binders |= dict.fromkeys(step.past.binds, step.position)
        at_the_end = self._names()
        self._find_unseen_training(at_the_failure or at_the_end)
        return Flow(self._steps, at_the_failure or at_the_end, at_the_end, todays_binders)

    def _names(self) -> Names:
        return Names(dict(self._state.globals), dict(self._state.binders))

    def _go_back_to(self, names: Names) -> None:
        self._state.globals, self._state.binders = dict(names.values), dict(names.binders)

    def _read(self, step: Step) -> None:
        """Give the step its `past` and its `footprint`, and leave the names as they would be after it."""
        if step.status in ("removed", "broken", "undone"):
            self._read_dropped(step)
            return
        may_call_edited_helpers = step.status == "done" and self._has_edited_helpers and step.statement.usage.calls
        if step.status == "changed" or may_call_edited_helpers:
            before = self._names()
            step.past = self._read_what_ran(step)
            self._go_back_to(before)
        state = self._state
        formers = {**state.globals, **step.past.binds} if step.status in ("changed", "added") else {}
        step.footprint = footprint = self._read_what_would_run(step, formers)
        if step.status == "done":
            # It has had only the effects of its helpers as they were.
            as_it_ran = step.past if may_call_edited_helpers else footprint
            step.past = replace(footprint, effects=as_it_ran.effects, files_written=as_it_ran.files_written)
        self._has_edited_helpers |= step.status == "changed" and step.statement.is_definition
        no_longer_bound = step.past.binds.keys() - footprint.binds.keys()
        for name in no_longer_bound & state.globals.keys():
            state.globals[name] = _with_former(state.globals[name], formers.get(name), step)

    def _read_dropped(self, step: Step) -> None:
        """Read a step that has run, in whole or in part, and will not run again."""
        state, before = self._state, self._names()
        step.past = self._read_what_ran(step)
        step.footprint = step.past if step.status == "broken" else Footprint()
        if step.status == "broken" and step.statement.is_compound:
            return  # what it had bound until then stays
        self._go_back_to(before)
        if step.status == "removed":
            for name, former in step.past.binds.items():
                # What ran after it may have changed things through this name.
                state.globals[name] = join([before.values.get(name, NOTHING), former or NOTHING])
                state.binders.setdefault(name, None)

    def _read_what_would_run(self, step: Step, formers: Mapping[str, Value | None]) -> Footprint:
        """`formers` are the values that the names had after what ran in its place."""
        state = self._state
        footprint = state.begin(step.position)
        self._reader.read(step.statement.node)
        if step.statement.runs_magic:
            footprint.files_written.add(words_in(step.statement.code))
        for name, value in footprint.binds.items():
            if value is not None:
                value = self._sharpened(step, name, value)
                state.globals[name] = footprint.binds[name] = _with_former(value, formers.get(name), step)
                footprint.holds |= state.globals[name].reachable()
        return footprint

    def _read_what_ran(self, step: Step) -> Footprint:
        footprint = self._state.begin(step.position)
        self._reader.prefers_former = True
        for statement in step.ran or [step.statement]:
            if statement.status == "done":
                self._reader.read(statement.node)
            elif statement.node is self._failed.node and self._stop.node:
                self._reader.read(statement.node, self._stop.node, self._stop.first_passes)
            else:
                self._reader.read(statement.node, statement.node)
        self._reader.prefers_former = False
        if step.ran and step.ran[-1].status != "done" and not step.ran[-1].is_compound:
            for name in step.ran[-1].usage.binds:
                footprint.binds.pop(name, None)
        return footprint

    def _sharpened(self, step: Step, name: str, value: Value) -> Value:
        """The value, with what the live object shows, if this step gave the name the one that it has today."""
        if self._last_binders.get(name) is not step or name not in self._namespace:
            return value
        live = self._namespace[name]
        if path_of(live) or any(store.is_users_code for store in value.stores):
            return value
        kind = kind_of(live)
        if kind is None:
            return Value(words=value.words) if step.status == "done" else value
        if not value.stores:
            return whole(Store(kind, step.position), value.words)
        _settle_kinds([store for store in value.stores if store.creator == step.position], kind)
        return (
            self._without_false_views(step, value, live) if is_a(live, "ndarray") and step.status == "done" else value
        )

    def _without_false_views(self, step: Step, value: Value, array: Any) -> Value:
        """Keep only the stores with which the live array may share its memory."""
        if value.is_whole:
            self._arrays.setdefault(next(iter(value.stores)), array)
            return value
        shared = frozenset(store for store in value.stores if store.kind == "data" and self._may_share(store, array))
        return replace(value, stores=shared) if shared else whole(Store("data", step.position))

    def _may_share(self, store: Store, array: Any) -> bool:
        if store not in self._arrays or array.dtype.hasobject:
            return True
        return bool(sys.modules["numpy"].may_share_memory(self._arrays[store], array))

    def _find_unseen_training(self, names: Names) -> None:
        """A trained model that no statement is seen to train was trained by code that it was passed to."""
        seen = {store for step in self._steps for store in step.past.trained}
        for name, value in names.values.items():
            live = self._namespace.get(name)
            if value.has("network") and not value.stores & seen and is_a(live, "Model") and has_trained(live):
                self._mark_as_training(value)

    def _mark_as_training(self, model: Value) -> None:
        """Take each finished step that gave the model to unknown code to have trained it."""
        handovers = {Mutation(store, "weights", "build") for store in model.stores}
        trained = [store for store in model.reachable() if store.kind in ("network", "trainer")]
        for step in self._steps:
            if step.status == "done" and not handovers.isdisjoint(step.past.mutations):
                step.past.effects.add("trains")
                step.past.mutations |= {Mutation(store, "weights", "train") for store in trained}


def _settle_kinds(new_stores: list[Store], kind: Kind) -> None:
    """Give the live object's kind to the stores whose kind the source did not show."""
    for store in new_stores:
        is_a_guess = store.kind == "object" or (store.kind == "data" and len(new_stores) == 1)
        if is_a_guess and not store.made_from:
            store.kind = kind


def _with_former(value: Value, former: Value | None, step: Step) -> Value:
    """Later statements ran on the old value, so they may have changed what that was a view of, or called."""
    if former is None or step.ran == (step.statement,):
        return value
    kept = frozenset(store for store in former.stores if store.creator != step.position or store.is_users_code)
    methods = (method for store in kept for member in store.fields.values() for method in member.stores if method.body)
    for store in (*kept, *methods):
        store.is_former |= store.creator == step.position
    return join([value, Value(kept)]) if kept - value.stores else value
