"""End a loop after a few passes if it turns out to train. Any other loop runs in full."""

from __future__ import annotations

import builtins
import itertools
import threading
import time
import weakref
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from gpudoctor.probes import backends
from gpudoctor.probes.layers import steps_of
from gpudoctor.repair.patches import keras_classes, wrapped
from gpudoctor.trial.clock import Clock, Cost
from gpudoctor.trial.cut_keras import FEWEST_STEPS, SAMPLE_SECONDS
from gpudoctor.trial.loop_source import PASSES

_SHORT_LOOP = 5  # it runs in full while there is time, as later lines may count on each of its results
_MOST_MODELS = 10  # for a loop that makes a new one in each pass
_WATCHED_PASSES = 64  # after these, a loop that has not trained is only glanced at
_ENDLESS = itertools.repeat(())


@dataclass(frozen=True)
class _WarmUp:
    """A loop up to the end of its first pass that trained. The passes after that are the ones to time."""

    cost: Cost  # of the real run by then
    ended: float
    passes: int


class LoopCuts:
    def __init__(self, clock: Clock, optimizers: Iterable[Any], say: Callable[[str], None]) -> None:
        self._clock, self._say = clock, say
        self._thread = threading.get_ident()
        self._optimizers = [weakref.ref(optimizer) for optimizer in optimizers]
        self._native_steps: Counter[int] = Counter()  # by the id of a framework's own optimizer
        self.has_cut = False

    @contextmanager
    def in_place(self) -> Iterator[None]:
        def note_new(original: Callable[..., None], optimizer: Any, *arguments: Any, **options: Any) -> None:
            __tracebackhide__ = True
            original(optimizer, *arguments, **options)
            self._optimizers.append(weakref.ref(optimizer))

        with ExitStack() as stack:
            for kind in {*keras_classes("optimizers.Optimizer"), *keras_classes("optimizers.legacy.Optimizer")}:
                stack.enter_context(wrapped(kind, "__init__", note_new))
            for backend in backends.loaded():
                backend.count_steps(stack, lambda optimizer: self._native_steps.update([id(optimizer)]))
            setattr(builtins, PASSES, self._passes)
            # A function that the trial has defined may live on, as in a library's registry.
            stack.callback(setattr, builtins, PASSES, _every_pass)
            yield

    def _passes(self, items: Any = _ENDLESS, counted: Any = None) -> Any:
        """What a loop goes through in place of `items`. `counted` has their length, where they have none."""
        if threading.get_ident() != self._thread or any(backend.is_tracing() for backend in backends.loaded()):
            return items
        return self._until_enough(iter(items), items if counted is None else counted)

    def _until_enough(self, items: Iterator[Any], counted: Any) -> Iterator[Any]:
        """Yield the items until the passes have moved an optimizer often enough to be timed."""
        __tracebackhide__ = True
        steps, trained = self._steps(), set[int]()
        warm_up: _WarmUp | None = None
        for number, item in enumerate(items, 1):
            began, compiling = time.monotonic(), self._clock.compiling
            yield item
            if warm_up is None and not _is_watched(number):
                self._clock.check()
                continue
            with self._clock.own_work():
                before, steps = steps, self._steps()
                moved = {key for key, taken in steps.items() if taken != before.get(key, 0)}
            if moved and warm_up is None:
                warm_up = _WarmUp(self._clock.real_run(), time.monotonic(), number)
                if _is_the_first_step(moved, before, steps):  # which compiles
                    self._clock.compiling = compiling + warm_up.ended - began
            elif moved and warm_up is not None:
                self._say(f"a training loop, pass {number}")
                total = _length(counted)
                if number != total and self._is_enough(number, total, bool(moved & trained), warm_up.ended):
                    self._cut(warm_up, number, total)
                    return
            trained |= moved
            self._clock.check()

    def _cut(self, warm_up: _WarmUp, passes: int, total: int | None) -> None:
        """Tell the clock what the remaining passes would have cost."""
        one_pass = (self._clock.real_run() - warm_up.cost) * (1 / (passes - warm_up.passes))
        self._clock.leave_out(one_pass, total and total - passes)
        self.has_cut = True

    def _is_enough(self, passes: int, total: int | None, is_the_same_model: bool, warm_at: float) -> bool:
        if self._clock.is_short:
            return True
        if not is_the_same_model:
            return passes >= _MOST_MODELS
        is_timed = passes >= FEWEST_STEPS and time.monotonic() - warm_at > SAMPLE_SECONDS
        return is_timed and not (total and total <= _SHORT_LOOP)

    def _steps(self) -> dict[int, int]:
        """How many steps each optimizer has taken."""
        alive = ((key, reference()) for key, reference in enumerate(self._optimizers))
        return {key: steps_of(optimizer) for key, optimizer in alive if optimizer is not None} | self._native_steps


def _is_watched(number: int) -> bool:
    return number <= _WATCHED_PASSES or number % _WATCHED_PASSES == 0


def _is_the_first_step(moved: set[int], before: dict[int, int], after: dict[int, int]) -> bool:
    """Whether the optimizers that moved had never done so, and have taken a single step."""
    is_a_single_step = max(after[key] - before.get(key, 0) for key in moved) == 1
    return is_a_single_step and not any(before.get(key) for key in moved)


def _every_pass(items: Any = _ENDLESS, counted: Any = None) -> Any:
    return items


def _length(items: Any) -> int | None:
    with suppress(Exception):
        return len(items)
    return None
