"""The global names as they stand at one statement, and the recording of that statement's footprint."""

from __future__ import annotations

import ast
import builtins
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from gpudoctor.repair.flow.live import kind_of, path_of
from gpudoctor.repair.flow.values import (
    NOTHING,
    Effect,
    Footprint,
    Key,
    Kind,
    Manner,
    Mutation,
    Store,
    Value,
    any_of,
    join,
    whole,
)


class State:
    def __init__(self, namespace: Mapping[str, object]) -> None:
        self.namespace = namespace
        self.globals: dict[str, Value] = {}
        self.binders: dict[str, int | None] = {}
        self.generators: dict[str, Store] = {}  # the global ones, by package, once they are seeded
        self.position = 0
        self.footprint = Footprint()
        self.running: list[ast.stmt] = []  # the statement at hand, and those around it and that called it
        self.conditions = 0  # how many `if`s the code at hand is under
        self.is_deferred = False  # the code at hand belongs to a layer, a callback or a pipeline, and runs later
        self.is_training = False  # and that is during a `fit`
        self._made: dict[tuple[ast.AST, object], Store] = {}

    def begin(self, position: int) -> Footprint:
        self.position, self.footprint, self._made = position, Footprint(), {}
        return self.footprint

    @contextmanager
    def conditionally(self) -> Iterator[None]:
        self.conditions += 1
        try:
            yield
        finally:
            self.conditions -= 1

    # Names

    def load(self, name: str) -> Value:
        if name not in self.globals:
            if name not in self.namespace or name == "get_ipython":
                return Value(path=f"builtins.{name}") if hasattr(builtins, name) or name == "get_ipython" else NOTHING
            if self.is_deferred:  # it may well be bound by the time that the code runs
                return NOTHING
            self.globals[name], self.binders[name] = self._from_outside(name), None
        if name not in self.footprint.binds:
            self.footprint.reads.setdefault(name, self.binders[name])
        return self.globals[name]

    def bind(self, name: str, value: Value) -> None:
        if self.is_deferred:
            return
        if self.conditions and name in self.globals:
            value = join([self.load(name), value])
        self.globals[name] = self.footprint.binds[name] = value
        self.binders[name] = self.position

    def delete(self, name: str) -> None:
        self.globals.pop(name, None)
        self.footprint.binds[name] = None
        self.binders[name] = self.position

    def _from_outside(self, name: str) -> Value:
        live = self.namespace[name]
        if path := path_of(live):
            return Value(path=path)
        kind = kind_of(live)
        return whole(Store(kind, None)) if kind else NOTHING

    # Objects

    def make(self, kind: Kind, node: ast.AST, path: str = "", part: object = None) -> Store:
        """In a loop, each pass gives the same store."""
        if (node, part) not in self._made:
            self._made[node, part] = Store(kind, self.position, path)
        return self._made[node, part]

    def inspect(self, value: Value) -> set[Store]:
        """Read all of it."""
        reachable = value.reachable()
        self.footprint.inspects.update((store, None) for store in reachable)
        return reachable

    def part_of(self, value: Value, key: Key) -> Value:
        """An attribute or an item."""
        parts = [Value(words=value.words)] if value.words else []
        for store in value.stores:
            is_a_record = store.kind == "container"
            self.footprint.inspects.add((store, key if value.is_whole and is_a_record else None))
            held = self.field_of(store, key if is_a_record else None)
            parts.append(held if is_a_record or store.kind == "iterator" else join([held, any_of([store])]))
        return join(parts)

    def field_of(self, store: Store, key: Key, only_named: bool = False) -> Value:
        """Its own, or its class's. What it holds under no known key may be any field."""
        if key is None:
            return join(value for name, value in store.fields.items() if not (name or "").startswith("<"))
        own = [store.fields.get(key, NOTHING), NOTHING if only_named else store.fields.get(None, NOTHING)]
        parents = [store.made_from] if store.made_from else (store.bases or NOTHING).stores
        inherited = [] if key in store.fields else [parent for parent in parents if parent is not store]
        self.footprint.inspects.update((holder, key) for holder in inherited if not only_named)
        return join([*own, *(self.field_of(parent, key, only_named) for parent in inherited)])

    def mutate(self, value: Value, key: Key = None, manner: Manner = "step") -> None:
        """Note a change in place. It counts as "set" only where it is sure to overwrite that one part."""
        if self.is_deferred and not self.is_training:
            return
        if self.is_deferred:
            manner = "train"
        elif manner == "set" and (self.conditions or not value.is_whole or key is None):
            manner = "step"
        for store in value.stores:
            if store.kind not in ("fixed", "random"):
                self.footprint.mutations.add(Mutation(store, key, manner))

    def put(self, holder: Value, key: Key, value: Value, replacing: bool = False) -> None:
        """Make one object refer to another. An array or a table copies what it is given."""
        reachable = value.reachable()
        for store in holder.stores:
            if store.kind != "data" and not self.is_deferred:
                store.hold(key, value, replacing and holder.is_whole and not self.conditions)
                self.footprint.links |= reachable if store.creator != self.position else set()

    def cause(self, effect: Effect, accumulates: bool = False) -> None:
        if not self.is_deferred:
            self.footprint.effects.add(effect)
            self.footprint.effectful.update(self.running)
            self.footprint.accumulates |= accumulates
