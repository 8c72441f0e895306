"""The live readings under a card."""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from gpudoctor.core.card_text import gauges_text
from gpudoctor.core.machine import Machine
from gpudoctor.notebook.live import LiveOutput
from gpudoctor.view.card import reading_html

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

_INTERVAL = 2.0
_LIFETIME = 600.0  # a server takes every update for activity, and would never cull the idle kernel


class MachinePanel:
    is_busy = False

    def __init__(
        self, shell: InteractiveShell, read_machine: Callable[[], Machine], on_free: Callable[[], str] | None
    ) -> None:
        self._read_machine = read_machine
        self._machine, self._read_at = read_machine(), time.time()
        self._message = ""
        self._deadline = time.monotonic() + _LIFETIME
        actions = {"Free memory": partial(self._free, on_free)} if on_free else {}
        self._output = LiveOutput(shell, *self._forms(), actions)
        self._output.keep_fresh(self._refresh, _INTERVAL)

    def settle(self) -> None:
        self._output.settle()

    def _refresh(self) -> bool:
        before = gauges_text(self._machine), self._machine.notes
        self._read()
        if (gauges_text(self._machine), self._machine.notes) != before:  # each update marks the notebook as unsaved
            self._output.show(*self._forms())
        return time.monotonic() < self._deadline

    def _read(self) -> None:
        with suppress(Exception):  # the last reading stays; a thread's traceback would land in the user's cell
            self._machine, self._read_at = self._read_machine(), time.time()

    def _free(self, on_free: Callable[[], str]) -> None:
        try:
            self._message = on_free()
        except Exception as error:  # most hosts show nothing of an error in a button's callback
            self._message = f"Freeing memory failed: {type(error).__name__}: {error}"
        self._read()
        self._output.show(*self._forms())

    def _forms(self) -> tuple[str, str]:
        text = f"{gauges_text(self._machine)}\n{self._message}".strip()
        return text, reading_html(self._machine, self._read_at, self._message)
