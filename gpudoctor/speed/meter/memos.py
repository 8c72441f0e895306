"""`functools.cache` for a run that is cut: from the second epoch on, it acts as if the first had read every file."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from gpudoctor.repair.patches import wrapped
from gpudoctor.speed.meter.ledger import MEMORY, Ledger
from gpudoctor.speed.meter.pipelines import bytes_of
from gpudoctor.speed.meter.sightings import users_caller


class Memos:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self.are_full = False
        self.has_pretended = False  # then the run's results are not those of the real one

    @contextmanager
    def in_place(self) -> Iterator[None]:
        try:
            with wrapped(functools, "cache", self._cache):
                yield
        finally:
            self.are_full = False

    def _cache(self, original: Callable[..., Any], function: Callable[..., Any]) -> Any:
        if users_caller() is None:
            return original(function)
        held: dict[tuple[Any, ...], Any] = {}
        turns = itertools.count()

        def cached(*given: Any, **options: Any) -> Any:
            key = (*given, *options.items())
            if key not in held and self.are_full and held and _names_another_example(key, next(iter(held))):
                self.has_pretended = True
                return list(held.values())[next(turns) % len(held)]
            if key not in held:
                held[key] = function(*given, **options)
                self._ledger.booked[MEMORY] += bytes_of(held[key])
            return held[key]

        vars(cached).update(autograph_info__=None, cache_clear=held.clear)
        return functools.update_wrapper(cached, function)


def _names_another_example(key: tuple[Any, ...], known: tuple[Any, ...]) -> bool:
    """A fraction may be drawn at random, and then never comes again."""
    return all(not isinstance(part, float) or part == other for part, other in zip(key, known, strict=False))
