"""Book the time of TensorFlow's ops and traced functions, and note the calls that run op by op."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

from gpudoctor.core.objects import loaded_tensorflow
from gpudoctor.probes.pipeline import is_dataset
from gpudoctor.repair.patches import keras_classes, wrapped
from gpudoctor.speed.meter.feeds import Feeds
from gpudoctor.speed.meter.ledger import ARITHMETIC, DATA, PYTHON, TRACING, Ledger, Pace
from gpudoctor.speed.meter.pipelines import length_of
from gpudoctor.speed.meter.sightings import MOST_SAMPLES, Sightings, sorts_of, stack_of, users_caller

_FUNCTION = "tensorflow.python.eager.polymorphic_function.polymorphic_function.Function"
# How long it takes to hand an op, and a graph, to the device. That much of each is no arithmetic.
_OP_LAUNCH, _GRAPH_LAUNCH = 1e-4, 4e-4
_FIRST_PIECE, _GROWTH, _LONGEST_PIECE = 2, 16, 10_000  # in batches
_SETTLED_TRACES = (1, 2)  # a second one is usual, for new variables or a short last batch
_DRAWS = {
    "random_uniform": "StatelessRandomUniform",
    "random_standard_normal": "StatelessRandomNormal",
    "truncated_normal": "StatelessTruncatedNormal",
    "random_uniform_int": "StatelessRandomUniformInt",
}


class Hooks:
    def __init__(self, ledger: Ledger, sightings: Sightings, feeds: Feeds) -> None:
        self._feeds = feeds
        self.has_cut = False
        self._ledger, self._sightings = ledger, sightings
        self._copies: dict[int, tuple[Any, Any]] = {}  # each function, so that its id stays, and its untraced copy
        self._running: list[bool] = []  # for each traced function that is running, whether it is such a copy
        self._is_in_a_layer = self._is_in_pieces = False
        self._tapes = 0
        self.waits_for_data = True  # False for arrays, whose pipeline is a part of what a Keras call sets up
        self.fetches = 0  # of an element from a pipeline, outside any graph

    @contextmanager
    def in_place(self) -> Iterator[None]:
        native = "tensorflow.python.pywrap_tfe"
        hooks: list[tuple[Any, str, Callable[..., Any]]] = [
            (native, "TFE_Py_FastPathExecute", partial(self._op, 1)),
            (native, "TFE_Py_Execute", partial(self._op, 2)),
            (_FUNCTION, "__call__", self._traced),
            ("tensorflow.GradientTape", "__enter__", self._begin_tape),
            ("tensorflow.GradientTape", "__exit__", self._end_tape),
            *((layer, "__call__", self._layer) for layer in keras_classes("layers.Layer")),
            *(("tensorflow.python.ops.gen_random_ops", name, partial(self._draw, op)) for name, op in _DRAWS.items()),
        ]
        # Keras 2's models wrap the method of their base class.
        hooks += [(model, "__call__", self._layer) for model in keras_classes("Model") if "__call__" in vars(model)]
        with ExitStack() as stack:
            for hook in hooks:
                stack.enter_context(wrapped(*hook))
            yield

    def _op(self, name_at: int, original: Callable[..., Any], *given: Any) -> Any:
        ledger = self._ledger
        if ledger.part != PYTHON or not ledger.is_counting:
            return original(*given)
        name = given[name_at]
        name = name if type(name) is str else name.decode()
        self.fetches += name.startswith("IteratorGetNext")
        is_of_a_pipeline = "Dataset" in name or "Iterator" in name
        if is_of_a_pipeline and not self.waits_for_data:
            return original(*given)
        part = DATA if is_of_a_pipeline else ARITHMETIC
        ledger.switch(part)
        try:
            return original(*given)
        finally:
            launch = _GRAPH_LAUNCH if name.startswith("__") else _OP_LAUNCH
            ledger.move(min(ledger.switch(PYTHON), launch), part, PYTHON)

    def _traced(self, original: Callable[..., Any], function: Any, /, *given: Any, **options: Any) -> Any:
        __tracebackhide__ = True
        ledger = self._ledger
        if not ledger.is_counting:
            return original(function, *given, **options)
        caller = users_caller()
        if caller and given and is_dataset(given[0]) and not self._running and not self._is_in_pieces:
            data = self._feeds.steadied(given[0], stack_of(caller))
            return self._in_pieces(lambda piece: self._traced(original, function, piece, *given[1:], **options), data)
        is_eager = function._run_functions_eagerly
        target = self._untraced(function) if caller and not is_eager else function
        calls = None if self._running or not caller else self._sightings.note("traced", function, caller)
        if calls and len(calls.samples) < MOST_SAMPLES:
            with ledger.own_work():
                calls.samples.append(sorts_of({**dict(enumerate(given)), **options}))
                calls.is_eager = is_eager
        if is_eager:
            return original(function, *given, **options)
        traces, before = target.experimental_get_tracing_count(), self._booked()
        self._running.append(target is not function)
        try:
            return original(target, *given, **options)
        finally:
            self._running.pop()
            has_traced = target.experimental_get_tracing_count() > traces
            spent = [now - was for now, was in zip(self._booked(), before, strict=True)]
            # The first run of a graph also optimises and compiles it.
            for part in (PYTHON, ARITHMETIC) if has_traced and not self._running else ():
                ledger.move(spent[part], part, TRACING)
            if calls:
                calls.traces += has_traced
                calls.step_seconds = sum(spent[: ARITHMETIC + 1])
                calls.seconds += calls.step_seconds

    def _in_pieces(self, run: Callable[[Any], Any], data: Any) -> Any:
        """A graph that loops over a pipeline cannot be stopped. So it gets ever longer pieces, until it is timed."""
        __tracebackhide__ = True
        total = length_of(data)
        pace, done, piece = Pace(self._ledger, total), 0, _FIRST_PIECE
        self._is_in_pieces = self.has_cut = True
        try:
            while True:
                piece = min(piece, (total or _LONGEST_PIECE + done) - done)
                began, tracing = time.perf_counter(), self._ledger.booked[TRACING]
                result = run(data.take(piece))
                done += piece
                if pace.has_seen_enough(done):
                    pace.cut(done)
                    return result
                if done == total:
                    return result
                seconds = time.perf_counter() - began - (self._ledger.booked[TRACING] - tracing)
                piece *= _GROWTH if seconds < self._ledger.slice / 2 else 1
        finally:
            self._is_in_pieces = False

    def _booked(self) -> list[float]:
        self._ledger.switch(self._ledger.part)
        return list(self._ledger.booked)

    def _untraced(self, function: Any) -> Any:
        """The slow cell has left its traces behind, and with those it would be fast the second time."""
        if function.experimental_get_tracing_count() in _SETTLED_TRACES:
            return function
        if id(function) not in self._copies:
            self._copies[id(function)] = function, function._clone(None)
        return self._copies[id(function)][1]

    def _begin_tape(self, original: Callable[..., Any], tape: Any) -> Any:
        caller = users_caller() if self._is_eager() else None
        calls = self._sightings.note("gradient", None, caller) if caller else None
        if caller and calls and len(calls.samples) < MOST_SAMPLES:
            with self._ledger.own_work():
                calls.samples.append(sorts_of(caller.f_locals))
        self._tapes += 1
        return original(tape)

    def _end_tape(self, original: Callable[..., Any], *given: Any) -> Any:
        self._tapes -= 1
        return original(*given)

    def _layer(self, original: Callable[..., Any], layer: Any, /, *given: Any, **options: Any) -> Any:
        __tracebackhide__ = True
        if self._is_in_a_layer or self._tapes or not self._is_eager():
            return original(layer, *given, **options)
        caller, began = users_caller(), time.perf_counter()
        is_symbolic = not given or "KerasTensor" in type(given[0]).__name__
        calls = self._sightings.note("layer", layer, caller) if caller and not is_symbolic else None
        if caller and calls and len(calls.samples) < MOST_SAMPLES:
            with self._ledger.own_work():
                calls.samples.append(sorts_of({**caller.f_locals, 0: given[0]}))
        self._is_in_a_layer = True
        try:
            return original(layer, *given, **options)
        finally:
            self._is_in_a_layer = False
            if calls:
                calls.seconds += time.perf_counter() - began

    def _is_eager(self) -> bool:
        return self._ledger.is_counting and loaded_tensorflow().executing_eagerly()

    def _draw(self, op: str, original: Callable[..., Any], shape: Any, *given: Any, **options: Any) -> Any:
        """A graph and eager code draw differently from one seed. With fixed draws their results can be compared.

        Only the meter's own copies are traced so, as any other trace might outlive the trial.
        """
        is_in_a_copy = self._ledger.is_counting and self._running and all(self._running)
        if not (is_in_a_copy or self._is_eager()):
            return original(shape, *given, **options)
        arguments = dict(zip(("minval", "maxval") if op.endswith("Int") else ("dtype",), given, strict=False))
        arguments |= {name: value for name, value in options.items() if name in ("dtype", "minval", "maxval")}
        return getattr(sys.modules["tensorflow"].raw_ops, op)(shape=shape, seed=[1, 2], **arguments)
