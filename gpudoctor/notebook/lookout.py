"""Notice, at almost no cost and without touching Keras, that a cell trained a model or chose a device."""

from __future__ import annotations

import gc
import re
import sys
import time
import weakref
from collections.abc import Callable, Mapping
from types import CodeType, FunctionType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gpudoctor.core.diagnosis import Diagnosis
    from gpudoctor.source.history import History

_QUICKEST_FIT = 0.004  # seconds
_HISTORY_MODULES = ("keras.src.callbacks.history", "keras.src.callbacks", "keras.callbacks", "tf_keras.src.callbacks")
_LONGEST_LIST = 100
_WORD = re.compile(r"\w+")


class Lookout:
    def __init__(self, namespace: Mapping[str, Any]) -> None:
        self._namespace = namespace
        self._seen: weakref.WeakSet[Any] = weakref.WeakSet()
        self._reported: set[tuple[str, str, str]] = set()
        self._started = 0.0
        self._source = ""
        self._called: set[str] = set()
        self._references_at_last_search = 0
        self.pass_over()

    def cell_started(self, source: str) -> None:
        self._source = source
        self._called = self._names_in_functions(source) if "(" in source and "tensorflow" in sys.modules else set()
        if self._may_drop_its_model:
            self._new_records(in_heap=True)
        self._started = time.perf_counter()

    def start_over(self, source: str) -> None:
        """A fix runs this code, or is taken back. If a fault remains, that is news."""
        self._reported.clear()
        self.cell_started(source)

    def pass_over(self) -> None:
        """Leave the training runs so far alone: they came before us, or their cell failed and has had its card."""
        self._new_records(in_heap=False)

    def cell_succeeded(self, history: Callable[[], History], seconds: float) -> list[Diagnosis]:
        """The faults that have not been reported yet."""
        could_train = time.perf_counter() - self._started > _QUICKEST_FIT
        records = self._new_records(in_heap=self._may_drop_its_model) if could_train else []
        names_a_device = "device" in self._called or "device(" in self._source
        if not (records or names_a_device) or "tensorflow" not in sys.modules:
            return []
        from gpudoctor.silent.review import review

        found = {
            (it.cause, it.headline, it.failed_at.source if it.failed_at else ""): it
            for it in review(history(), self._namespace, records, names_a_device, seconds)
        }
        new = [diagnosis for key, diagnosis in found.items() if key not in self._reported]
        self._reported.update(found)
        return new

    @property
    def _may_drop_its_model(self) -> bool:
        return "fit" in self._called or ").fit(" in self._source

    def _new_records(self, in_heap: bool) -> list[Any]:
        """Keras' History objects. One that no variable holds stays in the heap until the next full collection."""
        kinds = {vars(sys.modules[name]).get("History") for name in _HISTORY_MODULES if name in sys.modules} - {None}
        if not kinds:
            return []
        new = self._unseen(self._held_by_variables(), kinds)
        # Searching the heap is slow. Each object holds its class, so the class's count shows whether there is more.
        if in_heap and self._other_references(kinds) != self._references_at_last_search:
            new += self._unseen(gc.get_referrers(*kinds), kinds)
            self._references_at_last_search = self._other_references(kinds)
        return [it for it in new if vars(it).get("params") and "history" in vars(it)]

    def _unseen(self, values: list[Any], kinds: set[Any]) -> list[Any]:
        new = {id(it): it for it in values if type(it) in kinds and it not in self._seen}
        self._seen.update(new.values())
        return list(new.values())

    def _other_references(self, kinds: set[Any]) -> int:
        return sum(map(sys.getrefcount, kinds)) - len(self._seen)

    def _held_by_variables(self) -> list[Any]:
        """Their values, the items of short lists and dicts, and each model's last History."""
        values = list(self._namespace.values())
        types = set(map(type, values))
        if types & {list, dict}:
            held = (it.values() if type(it) is dict else it for it in values if type(it) in (list, dict))
            values += [value for it in held if len(it) <= _LONGEST_LIST for value in it]
            types = set(map(type, values))
        models = {it for it in types if any(base.__name__ == "Model" for base in it.__mro__)}
        return values + [vars(it).get("history") for it in values if type(it) in models]

    def _names_in_functions(self, source: str) -> set[str]:
        """The names used by the notebook's functions that the cell mentions, and by those that they mention."""
        names: set[str] = set()
        waiting = set(_WORD.findall(source))
        while waiting:
            function = self._namespace.get(waiting.pop())
            if type(function) is FunctionType and function.__globals__ is self._namespace:
                new = _names_in(function.__code__) - names
                names |= new
                waiting |= new
        return names


def _names_in(code: CodeType) -> set[str]:
    return set(code.co_names).union(*(_names_in(it) for it in code.co_consts if type(it) is CodeType))
