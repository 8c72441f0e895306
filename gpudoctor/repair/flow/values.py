"""Stand-ins for the objects that the user's code makes, and the record of what one statement does to them."""

from __future__ import annotations

import ast
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from gpudoctor.source.usage import Function

Kind = Literal[
    "data",  # an array, a table or an image, whose parts are views of it
    "container",  # a list, a dict, or one of the user's classes or their instances
    "iterator",  # reading it uses it up
    "fixed",  # a function, a tensor or a pipeline, which never changes but may hold things that do
    "network",  # a model, a layer or a variable
    "trainer",  # an optimizer or a callback, which stays tied to the model that it has trained
    "random",  # a generator of random numbers
    "object",  # anything else
]
Effect = Literal["trains", "writes files", "downloads", "runs a command", "asks for input"]
# step: twice differs from once. set: it overwrites all of its key. train and build leave an object fit for use.
Manner = Literal["step", "set", "train", "build"]
Key = str | None  # an attribute, a column or an entry; None stands for all of them


@dataclass(eq=False)
class Store:
    """One object, or all those made at one place by one statement."""

    kind: Kind
    creator: int | None  # the position of the statement; None for what no cell is known to have made
    path: str = ""  # the library function or class that made it
    fields: dict[Key, Value] = field(default_factory=dict)
    body: Body | None = None  # of a function
    bases: Value | None = None  # of a class
    made_from: Store | None = None  # the class of an instance
    is_seeded: bool = False
    is_former: bool = False  # a function, class or method as it was before the edit

    @property
    def is_users_code(self) -> bool:
        """Whether it is one of the user's functions or classes."""
        return bool(self.body or self.bases)

    def hold(self, key: Key, value: Value, replacing: bool = False) -> None:
        self.fields[key] = value if replacing or key not in self.fields else join([self.fields[key], value])


@dataclass(frozen=True)
class Value:
    stores: frozenset[Store] = frozenset()  # what it may be, or be a view of; none for a number or a string
    path: str = ""  # "numpy.random.shuffle", for what was imported
    items: tuple[Value, ...] | None = None  # of a tuple
    words: frozenset[str] = frozenset()  # the parts of the strings that went into it, which tell one path from another
    is_whole: bool = False  # it is its one store, and no part or view of it

    def has(self, *kinds: Kind) -> bool:
        return any(store.kind in kinds for store in self.stores)

    def only(self, *kinds: Kind) -> Value:
        """What it may be, as far as that is of these kinds."""
        return any_of(store for store in self.stores if store.kind in kinds)

    @property
    def is_imported(self) -> bool:
        """Whether it is a module, or a function or class from one."""
        return bool(self.path) and not self.stores

    def reachable(self) -> set[Store]:
        """Its stores, and all that they hold at this moment."""
        found = set(self.stores)
        waiting = list(found)
        while waiting:
            store = waiting.pop()
            held = [*store.fields.values(), *(store.body.captured() if store.body else ())]
            new = {inner for value in held for inner in value.stores} - found
            found |= new
            waiting += new
        return found


NOTHING = Value()
_MOST_WORDS = 12


def whole(store: Store, words: frozenset[str] = frozenset()) -> Value:
    return Value(frozenset([store]), words=words, is_whole=True)


def any_of(stores: Iterable[Store]) -> Value:
    """A value that may be any of these objects, or a view of one."""
    return Value(frozenset(stores))


def join(values: Iterable[Value]) -> Value:
    """A value that may be any of these."""
    some = [value for value in values if value is not NOTHING]
    if not some:
        return NOTHING
    if all(value == some[0] for value in some[1:]):
        return some[0]
    stores = frozenset().union(*(value.stores for value in some))
    tuples = [value.items for value in some if value.items is not None]
    alike = len(tuples) == len(some) and len(set(map(len, tuples))) == 1
    items = tuple(join(parts) for parts in zip(*tuples, strict=True)) if alike else None
    return Value(stores, next((value.path for value in some if value.path), ""), items, words_of(some))


def words_of(values: Iterable[Value]) -> frozenset[str]:
    words = frozenset().union(*(value.words for value in values))
    return words if len(words) <= _MOST_WORDS else frozenset()


@dataclass(eq=False)
class Scope:
    """The local names of one call, class body or comprehension."""

    parent: Scope | None
    names: dict[str, Value] = field(default_factory=dict)
    globals: set[str] = field(default_factory=set)
    results: list[Value] = field(default_factory=list)
    yields: bool = False


@dataclass(eq=False)
class Body:
    """One of the user's functions."""

    node: Function
    scope: Scope | None
    defaults: dict[str, Value]
    decorators: tuple[str, ...] = ()

    @property
    def is_traced(self) -> bool:
        return "function" in self.decorators

    def captured(self) -> list[Value]:
        return [*self.defaults.values(), *(self.scope.names.values() if self.scope else ())]


@dataclass(frozen=True)
class Mutation:
    store: Store
    key: Key
    manner: Manner


@dataclass
class Footprint:
    """All that one top-level statement may do."""

    reads: dict[str, int | None] = field(default_factory=dict)  # each global name, and the statement that bound it
    binds: dict[str, Value | None] = field(default_factory=dict)  # None if it deletes the name
    inspects: set[tuple[Store, Key]] = field(default_factory=set)
    mutations: set[Mutation] = field(default_factory=set)
    holds: set[Store] = field(default_factory=set)  # what its new values refer to
    links: set[Store] = field(default_factory=set)  # what it puts into older objects
    effects: set[Effect] = field(default_factory=set)
    draws: set[Store | None] = field(default_factory=set)  # None: from a source that no seed repeats
    fits: bool = False  # it trains with `fit`, and not step by step
    seeds: bool = False  # it resets a global generator
    reorders: bool = False  # it shuffles, samples or splits rows, with a seed or without
    shuffles_in_place: bool = False
    is_opaque: bool = False  # it calls code of which nothing is known
    effectful: set[ast.stmt] = field(default_factory=set)  # the statements in it, at any depth, that have effects
    uses_weights: set[Store] = field(default_factory=set)
    traces: set[Store] = field(default_factory=set)  # the `tf.function`s that it calls
    files_read: set[frozenset[str]] = field(default_factory=set)
    files_written: set[frozenset[str]] = field(default_factory=set)
    accumulates: bool = False  # having its effects twice differs from having them once

    @property
    def trained(self) -> set[Store]:
        return {mutation.store for mutation in self.mutations if mutation.manner == "train"}


def key_of(node: ast.expr) -> Key:
    """`a` in `x.a` and in `x["a"]`."""
    if isinstance(node, ast.Attribute):
        return node.attr
    index = getattr(node, "slice", None)
    return index.value if isinstance(index, ast.Constant) and isinstance(index.value, str) else None
