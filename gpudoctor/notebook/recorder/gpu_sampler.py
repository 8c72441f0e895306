"""The helper's readings of the GPUs while a cell runs. NVML is asked through a further process, which may crash."""

from __future__ import annotations

import threading
import time
from typing import Any

from gpudoctor.core.machine import Gpu
from gpudoctor.system.nvml.client import Client

_INTERVAL = 0.4  # a little under the helper's tick, so that each tick takes a sample
_PATIENCE = 1.0
_RECORDED = ("index", "name", "memory_used", "memory_total")


class Load:
    """How busy each GPU was over one cell."""

    def __init__(self) -> None:
        self._sums: dict[int, tuple[int, int]] = {}  # each GPU's sum of samples, and their number
        self._ours: set[int] = set()

    def add(self, gpus: list[Gpu], kernel: int) -> None:
        sums = dict(self._sums)  # another thread may be reading them
        for gpu in gpus:
            if gpu.utilisation is not None:
                total, samples = sums.get(gpu.index, (0, 0))
                sums[gpu.index] = total + gpu.utilisation, samples + 1
            if any(process.pid == kernel for process in gpu.processes or ()):
                self._ours.add(gpu.index)
        self._sums = sums

    @property
    def of_the_busiest(self) -> float | None:
        """Where the driver says which GPUs the kernel uses, other people's do not count."""
        means = {index: total / samples for index, (total, samples) in self._sums.items()}
        return max((mean for index, mean in means.items() if index in self._ours or not self._ours), default=None)


class GpuSampler:
    """It reads on a thread, so that a slow driver never holds up the kernel's log."""

    def __init__(self, kernel: int) -> None:
        self._kernel = kernel
        self._client: Client | None = None
        self._reading: threading.Thread | None = None
        self._next_at = 0.0
        self.load = Load()
        self.memory: list[dict[str, Any]] = []  # the last reading, for the crash record

    def use(self, import_path: list[str]) -> None:
        if self._client:
            self._client.stop()
        self._client = Client(import_path)

    def start_cell(self) -> None:
        self.load = Load()

    def sample(self) -> None:
        """Start a reading, if one is due."""
        is_reading = self._reading and self._reading.is_alive()
        if self._client and not self._client.has_given_up and not is_reading and time.monotonic() >= self._next_at:
            self._next_at = time.monotonic() + _INTERVAL
            self._reading = threading.Thread(target=self._read, args=(self._client, self.load), daemon=True)
            self._reading.start()

    def _read(self, client: Client, load: Load) -> None:
        if gpus := client.read(_PATIENCE).gpus:
            self.memory = [{name: getattr(gpu, name) for name in _RECORDED} for gpu in gpus]
            load.add(gpus, self._kernel)
