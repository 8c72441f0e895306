"""A live plot of memory and load, which keeps moving while cells run."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from gpudoctor.core.card_text import gauges_text
from gpudoctor.core.machine import Machine
from gpudoctor.notebook.hosts import detect_host
from gpudoctor.view.plot import CellStart, Sample, plot_html

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

_INTERVAL = 1.0
_MOST_SAMPLES = 600
_MOST_CELLS = 100


class Watch:
    def __init__(self, shell: InteractiveShell, read_machine: Callable[[], Machine]) -> None:
        self._shell = shell
        self._read_machine = read_machine
        self._plot: _LivePlot | None = None

    def start(self) -> None:
        """Show a new plot in the running cell. An earlier one stops."""
        self.stop()
        if detect_host(self._shell).shows_html:
            self._plot = _LivePlot(self._shell, self._read_machine, self.stop)
        else:
            print(f"{gauges_text(self._read_machine())}\nThe live plot needs a notebook. This is one reading.")

    def stop(self) -> None:
        """Leave the plot as it stands."""
        plot, self._plot = self._plot, None
        if plot:
            plot.settle()


class _LivePlot:
    def __init__(self, shell: InteractiveShell, read_machine: Callable[[], Machine], stop: Callable[[], None]) -> None:
        from gpudoctor.notebook.live import LiveOutput

        self._shell = shell
        self._read_machine = read_machine
        self._machine, self._read_at = read_machine(), time.time()
        self._samples = deque([Sample.of(self._machine, time.monotonic())], _MOST_SAMPLES)
        self._cells: deque[CellStart] = deque(maxlen=_MOST_CELLS)
        self._output = LiveOutput(shell, *self._forms(), {"Stop": stop})
        shell.events.register("pre_run_cell", self._mark_cell)
        self._output.keep_fresh(self._sample, _INTERVAL)

    def settle(self) -> None:
        self._shell.events.unregister("pre_run_cell", self._mark_cell)
        self._output.settle(self._forms(is_stopped=True))

    def _mark_cell(self, info: Any) -> None:
        if info.store_history:
            # The cell is not in the history yet. IPython's versions differ on when execution_count moves.
            self._cells.append(CellStart(time.monotonic(), len(self._shell.user_ns.get("_ih", ()))))

    def _sample(self) -> bool:
        reading = Machine()  # a failed reading is a gap in the plot
        with suppress(Exception):
            reading = self._machine = self._read_machine()
            self._read_at = time.time()
        self._samples.append(Sample.of(reading, time.monotonic()))
        self._output.show(*self._forms())
        return True

    def _forms(self, *, is_stopped: bool = False) -> tuple[str, str]:
        html = plot_html(list(self._samples), list(self._cells), self._machine, self._read_at, is_stopped=is_stopped)
        return gauges_text(self._machine), html
