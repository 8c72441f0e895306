"""Load what a card needs while the kernel is idle, so that the first one comes as quickly as the rest."""

from __future__ import annotations

import asyncio
import importlib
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
        self._timer: asyncio.TimerHandle | None = None

    def resume(self) -> None:
        if self._steps and has_a_framework():
            self._step_after(_IDLE_SECONDS)

    def pause(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None

    def _step_after(self, seconds: float) -> None:
        self.pause()
        with suppress(RuntimeError):  # a terminal has no loop
            self._timer = asyncio.get_running_loop().call_later(seconds, self._step)

    def _step(self) -> None:
        steps, self._steps, self._timer = self._steps, None, None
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
