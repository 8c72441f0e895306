"""Notice, at almost no cost to other cells, that a cell used a model or chose a device."""

from __future__ import annotations

import re
import sys
import threading
from collections.abc import Callable, Mapping
from types import CodeType, FrameType, FunctionType
from typing import TYPE_CHECKING, Any

from gpudoctor.core.containment import contained
from gpudoctor.silent.hook import KerasHook

if TYPE_CHECKING:
    from gpudoctor.core.diagnosis import Diagnosis
    from gpudoctor.silent.cell_runs import CellRuns
    from gpudoctor.source.history import History

_WORD = re.compile(r"\w+")


class Lookout:
    def __init__(
        self, namespace: Mapping[str, Any], read_history: Callable[[], History], seconds: Callable[[], float]
    ) -> None:
        self._namespace, self._read_history, self._seconds = namespace, read_history, seconds
        self._hook: KerasHook | None = None
        self._reported: set[tuple[str, str]] = set()  # findings about devices, which would stand under every cell
        self._source = ""
        self._thread: int | None = None  # the one that runs the cell
        self._runs: CellRuns | None = None

    def switch(self, on: bool) -> None:
        if self._hook:
            self._hook.remove()
        self._hook = KerasHook(self._hear) if on else None
        if self._hook:
            self._hook.install()

    def cell_started(self, source: str) -> None:
        self._source, self._thread, self._runs = source, threading.get_ident(), None

    def start_over(self, source: str) -> None:
        """A fix runs this code, or is taken back. If a fault remains, that is news."""
        self._reported.clear()
        self.cell_started(source)

    def cell_ended(self, succeeded: bool) -> list[Diagnosis]:
        """The card that matters most comes last."""
        runs, self._runs, self._thread = self._runs, None, None
        names_a_device = succeeded and self._hook and "tensorflow" in sys.modules and self._names_a_device()
        if not (runs or names_a_device):
            return []
        from gpudoctor.silent import review

        history, seconds = self._read_history(), self._seconds()
        cards: list[Diagnosis | None] = []
        if names_a_device:
            cards += review.device_cards(history, self._namespace, seconds)
        if runs and runs.has_trained:
            cards.append(review.unused_gpu_card(history, self._namespace, seconds))
        cards = [card for card in cards if card and self._is_news(card)]
        return list(filter(None, [*cards, review.run_card(runs, history) if runs else None]))

    def _hear(self, event: str, callbacks: Any, frame: FrameType) -> None:
        if threading.get_ident() != self._thread:
            return
        with contained():
            from gpudoctor.silent.cell_runs import CellRuns

            self._runs = self._runs or CellRuns(self._read_history, self._namespace, self._seconds())
            self._runs.hear(event, callbacks, frame)

    def _is_news(self, card: Diagnosis) -> bool:
        key = (card.headline, card.failed_at.source if card.failed_at else "")
        is_new = key not in self._reported
        self._reported.add(key)
        return is_new

    def _names_a_device(self) -> bool:
        return "(" in self._source and ("device(" in self._source or "device" in self._names_in_functions())

    def _names_in_functions(self) -> set[str]:
        """The names used by the notebook's functions that the cell mentions, and by those that they mention."""
        names: set[str] = set()
        waiting = set(_WORD.findall(self._source))
        while waiting:
            function = self._namespace.get(waiting.pop())
            if type(function) is FunctionType and function.__globals__ is self._namespace:
                new = _names_in(function.__code__) - names
                names |= new
                waiting |= new
        return names


def _names_in(code: CodeType) -> set[str]:
    inner = (_names_in(constant) for constant in code.co_consts if type(constant) is CodeType)
    return set(code.co_names).union(*inner)
