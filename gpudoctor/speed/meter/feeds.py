"""The data that a Keras call or a loop reads: a pipeline, a `PyDataset` or a generator."""

from __future__ import annotations

import random
import sys
import time
import types
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from gpudoctor.core.objects import is_a, loaded_tensorflow
from gpudoctor.probes.pipeline import is_dataset, stages
from gpudoctor.repair.transaction import chance_kept, is_users_class
from gpudoctor.speed.chance import draws
from gpudoctor.speed.meter.ledger import Ledger, was_waiting
from gpudoctor.speed.meter.pipelines import StageTime, Steady, length_of, time_stages
from gpudoctor.speed.meter.sightings import Stack

_MOST_FEEDS = 6
_ROWS_OF_IMAGES = 4  # a loop that reads them all is cut, but not before it has read these


@dataclass
class Feed:
    data: Any
    stack: Stack
    method: str  # of Keras; empty for a loop
    argument: str
    length: int | None = None
    first: list[Any] = field(default_factory=list)  # the arrays of its first batch, before any shuffle
    varies: bool = False  # that batch is another in the next epoch
    has_draws: bool = False  # in a graph
    is_shuffled: bool = False
    has_its_own_order: bool = False  # which another object of its class need not share
    seconds: float = 0.0  # for one batch
    is_waiting: bool = False  # it leaves the processor idle, as reading from a mounted drive does
    stages: list[StageTime] = field(default_factory=list)


def is_a_sequence(data: Any) -> bool:
    return is_a(data, "PyDataset", "Sequence") and hasattr(data, "on_epoch_end")


def is_a_feed(data: Any) -> bool:
    return is_dataset(data) or is_a_sequence(data) or type(data) is types.GeneratorType


class Feeds:
    def __init__(self, ledger: Ledger, looks: bool) -> None:
        """Without `looks`, it only steadies them."""
        self._ledger, self._looks = ledger, looks
        self._steady = Steady(ledger)
        self.seen: dict[int, Feed] = {}
        self._steadied: dict[int, tuple[Any, Any]] = {}

    @property
    def has_pretended(self) -> bool:
        return self._steady.has_pretended

    def steadied(self, data: Any, stack: Stack, method: str = "", argument: str = "") -> Any:
        """What to read in its place."""
        if not is_a_feed(data):
            return data
        if id(data) not in self._steadied:
            with self._ledger.own_work():
                self._steadied[id(data)] = data, self._prepare(Feed(data, stack, method, argument))
        return self._steadied[id(data)][1]

    def _prepare(self, feed: Feed) -> Any:
        data = feed.data
        looks = self._looks and len(self.seen) < _MOST_FEEDS
        if looks:
            self.seen[id(data)] = feed
        if type(data) is types.GeneratorType:
            return _watched(data, feed) if looks else data
        steady = self._steady.of(data) if is_dataset(data) else data
        if looks:
            with suppress(Exception), chance_kept():  # the run itself meets any error
                self._look_at_pipeline(feed, steady) if is_dataset(data) else _look_at_sequence(feed)
        return steady

    def _look_at_pipeline(self, feed: Feed, steady: Any) -> None:
        own = stages(feed.data)
        feed.length = length_of(feed.data)
        shuffles = [stage for stage in own if stage.kind == "shuffle"]
        feed.is_shuffled = any(stage.parameters.get("reshuffle_each_iteration", True) for stage in shuffles)
        feed.first = _arrays(next(iter(steady)))
        batches = iter(steady)
        began = time.perf_counter()
        again = _arrays(next(batches))
        feed.seconds = time.perf_counter() - began
        # Under a seed, as in a trial, a graph's draws begin anew with each pass.
        feed.has_draws = any(map(draws, own))
        feed.varies = feed.has_draws or not _are_equal(feed.first, again)
        if feed.seconds < 0.1:  # then starting the pipeline is much of it
            began = time.perf_counter()
            count = sum(next(batches, None) is not None for _ in range(4))
            feed.seconds = (time.perf_counter() - began) / max(count, 1)
        if any(stage.kind == "cache" for stage in own):  # the stand-in may hold less than a batch
            feed.first = _arrays(next(iter(self._steady.of(feed.data, fills=False))))

    def time_stages(self) -> None:
        pipelines = [feed for feed in self.seen.values() if is_dataset(feed.data)]
        if pipelines:
            slowest = max(pipelines, key=lambda feed: feed.seconds * (feed.length or 1))
            with suppress(Exception):
                slowest.stages = time_stages(slowest.data, self._steady)
                slowest.is_waiting = max(slowest.stages, key=lambda each: each.seconds).is_waiting


def _look_at_sequence(feed: Feed) -> None:
    data, numpy = feed.data, sys.modules["numpy"]
    feed.length = len(data)
    is_a_flow = is_a(data, "Iterator")
    kept = {name: vars(data)[name] for name in ("index_array", "total_batches_seen") if is_a_flow}
    feed.has_its_own_order = not is_a_flow and any("on_epoch_end" in vars(kind) for kind in _own_classes(data))
    if is_a_flow:
        feed.is_shuffled = bool(data.shuffle)
        vars(data).update(index_array=numpy.arange(data.n), total_batches_seen=0)
    random.seed(0)
    numpy.random.seed(0)
    began, busy = time.perf_counter(), time.process_time()
    first = _arrays(data[0])
    feed.seconds = time.perf_counter() - began
    feed.is_waiting = was_waiting(feed.seconds, time.process_time() - busy)
    if feed.has_its_own_order:
        data.on_epoch_end()
    feed.varies = not _are_equal(first, _arrays(data[0]))
    feed.first = [array[:_ROWS_OF_IMAGES] for array in first] if is_a_flow else first
    vars(data).update(kept)


def _own_classes(data: Any) -> list[type]:
    return list(filter(is_users_class, type(data).__mro__))


def _watched(generator: Any, feed: Feed) -> Iterator[Any]:
    began = time.perf_counter()
    for batch in generator:
        feed.seconds = time.perf_counter() - began
        feed.first = feed.first or _arrays(batch)
        yield batch
        began = time.perf_counter()


def _arrays(batch: Any) -> list[Any]:
    numpy = sys.modules["numpy"]
    parts = loaded_tensorflow().nest.flatten(batch, expand_composites=True)
    return [numpy.array(part) for part in parts if part is not None]


def _are_equal(first: list[Any], second: list[Any]) -> bool:
    return len(first) == len(second) and all(
        one.shape == other.shape and bool(((one == other) | (one != one)).all())
        for one, other in zip(first, second, strict=True)
    )
