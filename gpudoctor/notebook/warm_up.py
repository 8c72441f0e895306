"""Load what a card needs while the kernel is idle, so that the first one comes as quickly as the rest."""

from __future__ import annotations

import asyncio
import importlib
import time
from collections.abc import Iterator
from contextlib import suppress

from gpudoctor.notebook.recorder.recorder import has_a_framework

_IDLE_SECONDS = 0.3  # longer than the gap between the cells of Run All
# From the lowest layer up, so that no step keeps a new cell waiting for long.
_BELOW_THE_CAUSES = ("parse", "notebook.cells", "repair.plan", "repair.code", "scene.scene", "scene.heads")
_ABOVE_THE_CAUSES = ("contract.violations", "notebook.failure", "notebook.display", "notebook.fixes")


class WarmUp:
    """It works in small steps on the kernel's own event loop, so it never runs beside a cell."""

    def __init__(self) -> None:
        self._steps: Iterator[object] | None = _steps()
        self._idle_since: float | None = None
        self._is_scheduled = False

    def resume(self) -> None:
        self._idle_since = time.monotonic()
        if self._steps and not self._is_scheduled and has_a_framework():
            self._step_after(_IDLE_SECONDS)

    def pause(self) -> None:
        """The timer runs on, as setting one for each cell would slow quick cells."""
        self._idle_since = None

    def _step_after(self, seconds: float) -> None:
        with suppress(RuntimeError):  # a terminal has no loop
            asyncio.get_running_loop().call_later(seconds, self._step)
            self._is_scheduled = True

    def _step(self) -> None:
        self._is_scheduled = False
        if self._idle_since is None:
            return
        if (wait := self._idle_since + _IDLE_SECONDS - time.monotonic()) > 0:
            self._step_after(wait)
            return
        steps, self._steps = self._steps, None
        with suppress(Exception, KeyboardInterrupt):  # a real fault will be reported with the first card
            next(steps or iter(()))
            self._steps = steps
            self._step_after(0.001)


def _steps() -> Iterator[object]:
    from gpudoctor.causes import FAMILIES

    causes = (f"causes.{family}.{name}" for family, names in FAMILIES.items() for name in names)
    for module in (*_BELOW_THE_CAUSES, *causes, *_ABOVE_THE_CAUSES):
        yield importlib.import_module(f"gpudoctor.{module}")
    from gpudoctor.causes.weigh import sign_index
    from gpudoctor.view.highlight import code_block

    yield sign_index()
    yield code_block("pass")  # the lexer compiles its patterns
