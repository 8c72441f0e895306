"""The time that a trial may take, and what the real run would take."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from gpudoctor.repair.guard import Stopped


@dataclass(frozen=True)
class Cost:
    seconds: float = 0.0
    disk: float = 0.0  # bytes

    def __add__(self, other: Cost) -> Cost:
        return Cost(self.seconds + other.seconds, self.disk + other.disk)

    def __sub__(self, other: Cost) -> Cost:
        return self + other * -1

    def __mul__(self, times: float) -> Cost:
        return Cost(self.seconds * times, self.disk * times)


class Clock:
    def __init__(self, seconds: float, bytes_written: Callable[[], int]) -> None:
        self._seconds, self._bytes_written = seconds, bytes_written
        self._began = time.monotonic()
        self.compiling = 0.0  # seconds that do not count against the limit
        self.left_out = Cost()  # what the cuts have saved, less the trial's own work
        self.is_lower_bound = False  # something of unknown length was cut

    @property
    def spent(self) -> float:
        return time.monotonic() - self._began - self.compiling

    @property
    def is_short(self) -> bool:
        """Whether half of the time is gone. Then the rest runs with as few steps as can be."""
        return self.spent > self._seconds / 2

    def check(self) -> None:
        if self.spent > self._seconds:
            raise Stopped("its time ran out")

    def real_run(self) -> Cost:
        """What the real run would have cost by now."""
        return Cost(time.monotonic() - self._began, self._bytes_written()) + self.left_out

    def leave_out(self, each: Cost, times: float | None) -> None:
        """Book work that was cut. `times` is None where its length is not known."""
        self.is_lower_bound |= times is None
        self.left_out += each * max(0, times or 0)

    @contextmanager
    def own_work(self) -> Iterator[None]:
        """Keep the time spent inside out of the forecast."""
        began = time.monotonic()
        try:
            yield
        finally:
            self.left_out -= Cost(time.monotonic() - began)
