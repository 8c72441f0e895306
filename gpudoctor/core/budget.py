"""The time that all the probes of one failure share."""

from __future__ import annotations

import math
import time


class Budget:
    """A probe looks at `spent` between steps, and reports how far it got."""

    def __init__(self, seconds: float = math.inf) -> None:
        self._deadline = time.monotonic() + seconds

    @property
    def left(self) -> float:
        return max(0.0, self._deadline - time.monotonic())

    @property
    def spent(self) -> bool:
        return time.monotonic() >= self._deadline
