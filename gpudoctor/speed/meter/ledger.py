"""Where the time of a run goes, and what the passes that were left out would add."""

from __future__ import annotations

import operator
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from statistics import median

from gpudoctor.repair.guard import Stopped

# The accounts. The first four hold seconds, and the last the bytes of caches.
DATA, TRACING, PYTHON, ARITHMETIC, MEMORY = range(5)
PARTS = (DATA, TRACING, PYTHON, ARITHMETIC)
_ZEROS = (0.0,) * 5
_SLICE = 0.5  # the seconds for which one loop is timed
_HURRY, _LIMIT = 4.0, 15.0  # the seconds of one run, without the time to compile
_FEW_PASSES, _ENOUGH_PASSES, _PASSES_WITH_TRACES = 2, 6, 9
_MARK_EVERY = 0.005
_SPIN = 0.1  # seconds for which to see how much of a core the machine gives


@dataclass(frozen=True)
class Cost:
    known: tuple[float, ...] = _ZEROS
    each_unknown: tuple[float, ...] = _ZEROS  # for each pass of a loop whose length nothing tells

    @staticmethod
    def of(account: int, amount: float) -> Cost:
        return Cost(tuple(amount * (each == account) for each in range(len(_ZEROS))))

    def __add__(self, other: Cost) -> Cost:
        return Cost(
            tuple(map(operator.add, self.known, other.known)),
            tuple(map(operator.add, self.each_unknown, other.each_unknown)),
        )

    def __sub__(self, other: Cost) -> Cost:
        return self + other * -1

    def __mul__(self, times: float) -> Cost:
        return Cost(tuple(each * times for each in self.known), tuple(each * times for each in self.each_unknown))

    def only(self, account: int) -> Cost:
        sides = (self.known, self.each_unknown)
        return Cost(*(Cost.of(account, side[account]).known for side in sides))

    def for_unknown_passes(self, seen: int) -> Cost:
        """Where two such loops are nested, the inner one counts as `seen` passes long."""
        return Cost(_ZEROS, self.accounts(seen))

    def accounts(self, unknown: float) -> tuple[float, ...]:
        pairs = zip(self.known, self.each_unknown, strict=True)
        return tuple(max(0.0, known + each * unknown) for known, each in pairs)

    def seconds(self, unknown: float) -> float:
        return sum(self.accounts(unknown)[:MEMORY])


class Ledger:
    def __init__(self) -> None:
        self.thread = threading.get_ident()
        self.part: int | None = PYTHON  # None during the meter's own work
        self.booked = list(_ZEROS)
        self.left_out = Cost()
        self.cuts = 0
        self.longest_unknown = 1  # the most passes that a loop of unknown length was seen to have
        self._began = self._since = time.perf_counter()

    def switch(self, part: int | None) -> float:
        """The result is the time since the last switch."""
        now = time.perf_counter()
        passed, self._since = now - self._since, now
        if self.part is not None:
            self.booked[self.part] += passed
        self.part = part
        return passed

    def move(self, seconds: float, source: int, target: int) -> None:
        self.booked[source] -= seconds
        self.booked[target] += seconds

    @property
    def is_counting(self) -> bool:
        return self.part is not None and threading.get_ident() == self.thread

    @contextmanager
    def own_work(self) -> Iterator[None]:
        before = self.part
        self.switch(None)
        try:
            yield
        finally:
            self.switch(before)

    def so_far(self) -> Cost:
        """What the real run would have cost by now."""
        self.switch(self.part)
        return Cost(tuple(self.booked)) + self.left_out

    @property
    def spent(self) -> float:
        return time.perf_counter() - self._began - self.booked[TRACING]

    @property
    def slice(self) -> float:
        return _SLICE if self.spent < _HURRY else _SLICE / 5

    def check(self) -> None:
        if self.spent > _LIMIT:
            raise Stopped("its time ran out")


class Pace:
    """Times the passes of one loop, be they steps, epochs or the user's own, and books those that are left out."""

    def __init__(self, ledger: Ledger, total: int | None) -> None:
        self._ledger, self._total = ledger, total
        self._marks: list[tuple[int, Cost]] = []
        self._first_at = self._marked_at = 0.0
        self._cuts_at_first, self._tracing_at_first = 0, 0.0
        self._calls = 0

    def has_seen_enough(self, done: int, patience: float = 1) -> bool:
        """Call it after each pass. The first warms up, and is not timed."""
        ledger, now = self._ledger, time.perf_counter()
        self._calls += 1
        if self._total is None and done > ledger.longest_unknown:
            ledger.longest_unknown = done
        if self._calls > 2 * _PASSES_WITH_TRACES and now - self._marked_at < _MARK_EVERY:
            return False
        self._marked_at = now
        self._marks.append((done, ledger.so_far()))
        ledger.check()
        if self._calls == 1:
            self._first_at, self._cuts_at_first, self._tracing_at_first = now, ledger.cuts, ledger.booked[TRACING]
        if self._calls < _FEW_PASSES or done >= (self._total or done + 1):
            return False
        if ledger.cuts > self._cuts_at_first:
            return True
        slices = (now - self._first_at) / (ledger.slice * patience)
        tracing = ledger.booked[TRACING] - self._tracing_at_first
        if tracing > (now - self._first_at) / 2:  # only more passes tell whether that goes on
            return self._calls >= _PASSES_WITH_TRACES and slices > 1
        return slices > (1 if self._calls >= _ENOUGH_PASSES else 2)

    def cut(self, done: int) -> None:
        ledger = self._ledger
        if self._marks[-1][0] != done:
            self._marks.append((done, ledger.so_far()))
        each = cost_of_a_pass(self._marks, ledger.longest_unknown)
        ledger.cuts += 1
        if self._total is None:
            # It may have run more passes than the real loop has, so those are taken back.
            (first, began), (_, ended) = self._marks[0], self._marks[-1]
            ledger.left_out += each.for_unknown_passes(ledger.longest_unknown) - each * first - (ended - began)
        else:
            ledger.left_out += each * (self._total - done)


def was_waiting(seconds: float, busy: float) -> bool:
    """Whether work that kept the processor `busy` for a part of its `seconds` was idle, and not just crowded out."""
    if busy > seconds / 2:
        return False
    began, before = time.perf_counter(), time.thread_time()
    while time.perf_counter() - began < _SPIN:
        pass
    return busy < seconds / 2 * (time.thread_time() - before) / (time.perf_counter() - began)


def cost_of_a_pass(marks: list[tuple[int, Cost]], unknown: int) -> Cost:
    """The median of three stretches, so that neither a full buffer nor another process's burst decides it."""
    ends = sorted({round(third * (len(marks) - 1) / 3) for third in range(4)})
    stretches = [
        (marks[last][1] - marks[first][1]) * (1 / (marks[last][0] - marks[first][0])) for first, last in pairwise(ends)
    ]
    if not stretches:
        return Cost()
    if len(stretches) == 2:
        return (stretches[0] + stretches[1]) * 0.5
    if not stretches[-1].accounts(unknown)[TRACING]:  # it has come to an end
        stretches = [stretch - stretch.only(TRACING) for stretch in stretches]
    middle = median(stretch.seconds(unknown) for stretch in stretches)
    return next(stretch for stretch in stretches if stretch.seconds(unknown) == middle)
