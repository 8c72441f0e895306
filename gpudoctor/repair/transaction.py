"""Note what a fix is about to change, so that all of it can be put back."""

from __future__ import annotations

import math
import operator
import random
import sys
from collections import OrderedDict, deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain
from typing import Any

import psutil

from gpudoctor.core.objects import attribute, is_a, package_of
from gpudoctor.parse.frames import Frame
from gpudoctor.probes import backends
from gpudoctor.probes.holders import size_of
from gpudoctor.probes.layers import steps_of
from gpudoctor.probes.variables import is_variable, values_in

_ABSENT = object()
_LONGEST_WALKED = 10_000
CONTAINERS = (list, OrderedDict, dict, set, deque)


class Transaction:
    def __init__(self, namespace: dict[str, Any], changed_in_place: Iterable[tuple[str, bool]]) -> None:
        """With each name, `changed_in_place` says whether the objects inside its value may change too."""
        self._namespace = namespace
        self.before = dict(namespace)
        self._restore_chance = _random_restorer()
        self._restorers: list[Callable[[], object]] = []
        self._seen: set[int] = set()
        self._backends = backends.loaded()
        self._room = psutil.virtual_memory().available // 2
        self.too_large: list[str] = []  # the names whose values could not be copied
        self._steps_taken: dict[int, int] = {}
        for name, is_deep in changed_in_place:
            try:
                self._note(namespace.get(name), is_deep)
            except MemoryError:
                self.too_large.append(name)

    def close(self, names: Iterable[str]) -> None:
        """Let go of all but the old values of these names, which are those that the fix has bound."""
        self.before = {name: self.before.get(name, _ABSENT) for name in names}

    def also_undo(self, put_back: Callable[[], object]) -> None:
        self._restorers.append(put_back)

    def keep(self, name: str) -> None:
        value = self.before.get(name, _ABSENT)
        if value is _ABSENT:
            self._namespace.pop(name, None)
        else:
            self._namespace[name] = value

    def keep_chance(self) -> None:
        self._restore_chance()

    def rebound(self) -> set[str]:
        names = {*self.before, *self._namespace}
        return {name for name in names if self.before.get(name, _ABSENT) is not self._namespace.get(name, _ABSENT)}

    def has_trained(self, values: Iterable[Any]) -> bool:
        """Whether one of these optimizers, or of these models, has trained since. A failed step counts too."""
        known = {id(_optimizer_of(value)) for value in self.before.values()}
        for optimizer in map(_optimizer_of, values):
            # One that was there before, and that the fix does not change, cannot have trained.
            steps_before = self._steps_taken.get(id(optimizer), sys.maxsize if id(optimizer) in known else 0)
            if steps_of(optimizer) - 1 > steps_before:
                return True
        return False

    def roll_back(self) -> None:
        for restore in reversed(self._restorers):
            restore()
        for name in self.before:
            self.keep(name)
        self.keep_chance()

    def _note(self, value: Any, is_deep: bool) -> None:
        waiting = [value]
        while waiting:
            value = waiting.pop()
            if id(value) not in self._seen:
                self._seen.add(id(value))
                inside = self._copy(value)
                # A model keeps its weights and its optimizer's state many levels down.
                is_deep |= _is_keras(value)
                waiting += inside if is_deep and len(inside) <= _LONGEST_WALKED else ()

    def _copy(self, value: Any) -> list[Any]:
        """Remember one object as it is. The result is what it holds."""
        kind, remember = type(value), self._restorers.append
        if is_a(value, "ndarray"):
            if value.flags.writeable:
                remember(_array_restorer(value, self._within_room(value.nbytes, value.copy)))
        elif is_a(value, "DataFrame", "Series"):
            table = self._within_room(8 * value.size, value.copy)
            remember(lambda: _is_same_table(value, table) or value._update_inplace(table.copy(deep=False)))
        elif is_variable(value):
            self._copy_variable(value)
        elif self._copy_native(value):
            pass
        elif is_a(value, "Generator") and hasattr(value, "bit_generator"):
            state = value.bit_generator.state
            remember(lambda: setattr(value.bit_generator, "state", state))
        elif issubclass(kind, CONTAINERS) and package_of(kind) != "tensorflow":
            return self._copy_container(value)
        elif kind is tuple:
            return list(value)
        elif issubclass(kind, type):
            return self._copy_class(value) if is_users_class(value) else []
        elif _has_state(value):
            self._steps_taken[id(value)] = steps_of(value)
            return self._copy_container(vars(value))
        return []

    def _copy_class(self, kind: type) -> list[Any]:
        members = dict(vars(kind))
        self._restorers.append(lambda: _reset_class(kind, members))
        return [member for name, member in members.items() if not name.startswith("__")]

    def _copy_container(self, container: Any) -> list[Any]:
        kind = type(container)
        base: Any = kind if kind in CONTAINERS else next(base for base in CONTAINERS if issubclass(kind, base))
        items = list(base.items(container) if issubclass(base, dict) else base.__iter__(container))
        self._restorers.append(lambda: _refill(container, base, items))
        return [value for _, value in items] if issubclass(base, dict) else list(items)

    def _copy_variable(self, variable: Any) -> None:
        try:
            values = self._within_room(4 * math.prod(variable.shape), lambda: values_in(variable))
        except MemoryError:
            raise
        except Exception:  # it was made in a trace that failed, and has no value
            return
        if values is not None:
            self._restorers.append(lambda: variable.assign(values))

    def _copy_native(self, value: Any) -> bool:
        """Whether it is a framework's tensor or generator that can change in place."""
        for backend in self._backends:
            if backend.can_change(value):
                self._restorers.append(self._within_room(size_of(value), partial(backend.restorer, value)))
                return True
        return False

    def _within_room(self, size: int, copy: Callable[[], Any]) -> Any:
        if size > self._room:
            raise MemoryError
        self._room -= size
        return copy()


def _random_restorer() -> Callable[[], None]:
    """It gives the global generators of Python, NumPy and the frameworks their state of now."""
    restorers = [backend.random_restorer() for backend in backends.loaded()]
    restorers.append(partial(random.setstate, random.getstate()))
    if numpy_random := sys.modules.get("numpy.random"):
        restorers.append(partial(numpy_random.set_state, numpy_random.get_state()))

    def restore() -> None:
        for restorer in restorers:
            restorer()

    return restore


@contextmanager
def chance_kept() -> Iterator[None]:
    restore = _random_restorer()
    try:
        yield
    finally:
        restore()


def _optimizer_of(value: Any) -> Any:
    return attribute(value, "optimizer") if is_a(value, "Model") else value


def _is_keras(value: Any) -> bool:
    return any(package_of(base) in ("keras", "tf_keras") for base in type(value).__mro__)


def is_users_class(kind: type) -> bool:
    file = getattr(sys.modules.get(kind.__module__), "__file__", None)
    return kind.__module__ == "__main__" or (file is not None and Frame(file).is_users)


def _has_state(value: Any) -> bool:
    is_known = (
        _is_keras(value) or is_users_class(type(value)) or package_of(type(value)) in ("sklearn", "types", "argparse")
    )
    return is_known and type(attribute(value, "__dict__")) is dict


def _array_restorer(array: Any, copy: Any) -> Callable[[], None]:
    def restore() -> None:
        if array.shape != copy.shape:
            array.resize(copy.shape, refcheck=False)
        array[...] = copy

    return restore


def _refill(container: Any, base: Any, items: Any) -> None:
    """Through the built-in type, as Keras' own lists and dicts refuse changes once a layer is built."""
    if issubclass(base, dict):
        now, before = chain.from_iterable(base.items(container)), chain.from_iterable(items)
    else:
        now, before = base.__iter__(container), items
    if base.__len__(container) == len(items) and all(map(operator.is_, now, before)):
        return  # another thread may be reading it
    base.clear(container)
    (base.extend if base in (list, deque) else base.update)(container, items)


def _is_same_table(table: Any, copy: Any) -> bool:
    has_same_names = all(axis.names == other.names for axis, other in zip(table.axes, copy.axes, strict=True))
    return has_same_names and bool(table.equals(copy))


def _reset_class(kind: type, members: dict[str, Any]) -> None:
    for name in vars(kind).keys() - members.keys():
        delattr(kind, name)
    for name, member in members.items():
        if vars(kind).get(name, _ABSENT) is not member:
            setattr(kind, name, member)
