"""Time a few steps and epochs of each `fit`, `evaluate` and `predict`, and book the rest."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from gpudoctor.core.objects import attribute, is_a, loaded_tensorflow
from gpudoctor.repair.patches import keras_classes, wrapped
from gpudoctor.speed.meter.feeds import Feed, Feeds, is_a_feed
from gpudoctor.speed.meter.hooks import Hooks
from gpudoctor.speed.meter.ledger import ARITHMETIC, DATA, PYTHON, TRACING, Cost, Ledger, Pace
from gpudoctor.speed.meter.memos import Memos
from gpudoctor.speed.meter.sightings import MOST_SAMPLES, Calls, Sightings, sort_of, stack_of, users_caller
from gpudoctor.trial.cut_keras import (
    ENQUEUERS,
    STEP_COUNTERS,
    arguments_of,
    pad_history,
    padded,
    rows_of,
    start_workers,
)

STEP_FUNCTIONS = {"fit": "train_function", "evaluate": "test_function", "predict": "predict_function"}
_ON_BATCH = {"train_on_batch": "fit", "test_on_batch": "evaluate", "predict_on_batch": "predict"}
_MOST_LOSSES = 2000


@dataclass
class _Call:
    method: str
    model: Any
    calls: Calls | None
    feed: Feed | None = None
    epochs: Pace | None = None
    epochs_done: int = 0
    epochs_left_out: int = 0
    is_cut: bool = False
    validation: Feed | None = None


@dataclass
class Outputs:
    """What can be compared between two runs that were cut at different steps."""

    losses: dict[int, Any] = field(default_factory=dict)  # of the first `fit`, by the step of its first epoch
    predictions: list[Any] = field(default_factory=list)  # of those calls before which nothing was cut


class KerasMeter:
    def __init__(
        self, ledger: Ledger, sightings: Sightings, hooks: Hooks, feeds: Feeds, memos: Memos, compiled: set[Any]
    ) -> None:
        """`compiled` holds the id of each model and the method for which the real run would not have to compile."""
        self._ledger, self._sightings, self._hooks, self._feeds, self._memos = ledger, sightings, hooks, feeds, memos
        self._compiled = set(compiled)
        self._running: list[_Call] = []
        self._first_fit: _Call | None = None
        self.outputs = Outputs()
        self.has_cut = False

    @contextmanager
    def in_place(self) -> Iterator[None]:
        with ExitStack() as stack:
            for model in keras_classes("Model"):
                for method in STEP_FUNCTIONS:
                    stack.enter_context(wrapped(model, method, partial(self._call, method)))
                for method in _ON_BATCH:
                    stack.enter_context(wrapped(model, method, partial(self._call_on_batch, method)))
                for method in ("compile", *(f"make_{name}" for name in STEP_FUNCTIONS.values())):
                    stack.enter_context(wrapped(model, method, partial(self._compile, method)))
            for callbacks in keras_classes("callbacks.CallbackList"):
                stack.enter_context(wrapped(callbacks, "on_epoch_end", self._end_epoch))
                stack.enter_context(wrapped(callbacks, "on_train_batch_end", self._end_step))
            for owner, name in STEP_COUNTERS:
                stack.enter_context(wrapped(owner, name, self._steps))
            for enqueuer in ENQUEUERS:
                stack.enter_context(wrapped(enqueuer, "start", partial(start_workers, stack)))
            yield

    def _compile(self, method: str, original: Callable[..., Any], model: Any, /, *given: Any, **options: Any) -> Any:
        __tracebackhide__ = True
        if method == "compile" or options.get("force"):
            self._compiled -= {(id(model), each) for each in STEP_FUNCTIONS}
        return original(model, *given, **options)

    def _call(self, method: str, original: Callable[..., Any], model: Any, /, *given: Any, **options: Any) -> Any:
        __tracebackhide__ = True
        arguments = arguments_of(original, model, given, options) if self._ledger.is_counting else None
        if arguments is None:
            return original(model, *given, **options)
        if options.get("_use_cached_eval_dataset"):
            with self._inside(_Call(method, model, None, self._running[-1].validation)):
                return original(model, *given, **options)
        caller = users_caller()
        running = _Call(method, model, self._sightings.note(method, model, caller))
        data = arguments.get("x")
        _note(running.calls, model, arguments)
        arguments = dict(arguments)
        for name in (
            {"x", "validation_data"} & arguments.keys() if is_a_feed(data) or "validation_data" in arguments else ()
        ):
            arguments[name] = self._feeds.steadied(arguments[name], stack_of(caller), method, name)
        if method == "fit":
            self._prepare_fit(running, arguments)
        running.feed = self._feeds.seen.get(id(data))
        running.validation = self._feeds.seen.get(id(options.get("validation_data")))
        is_comparable, waited = not self.has_cut, self._hooks.waits_for_data
        self._hooks.waits_for_data = is_a_feed(data) or is_a_feed(arguments.get("validation_data"))
        try:
            with self._inside(running):
                result = original(model, **{"x": None, **arguments})
        finally:
            self._hooks.waits_for_data = waited
        if method == "fit":
            self._memos.are_full = False
            pad_history(result, running.epochs_left_out)
            model.stop_training &= not running.epochs_left_out
        if method == "predict" and is_comparable:
            self._note_predictions(result)
        rows = rows_of(data) if method == "predict" and running.is_cut else None
        with self._ledger.own_work():
            return padded(result, rows) if rows else result

    def _call_on_batch(
        self, method: str, original: Callable[..., Any], model: Any, /, *given: Any, **options: Any
    ) -> Any:
        __tracebackhide__ = True
        if not self._ledger.is_counting:
            return original(model, *given, **options)
        calls = self._sightings.note(method, model, users_caller())
        _note(calls, model, {"x": given[0] if given else options.get("x")})
        with self._inside(_Call(_ON_BATCH[method], model, calls)):
            result = original(model, *given, **options)
        if method == "predict_on_batch" and not self.has_cut:
            self._note_predictions(result)
        return result

    def _note_predictions(self, result: Any) -> None:
        if len(self.outputs.predictions) < MOST_SAMPLES and is_a(result, "ndarray") and result.ndim:
            self.outputs.predictions.append(result[:1000].copy())

    def _prepare_fit(self, running: _Call, arguments: dict[str, Any]) -> None:
        self._first_fit = self._first_fit or running
        arguments["shuffle"] = False  # so that two runs see the same batches
        epochs = int(arguments.get("epochs", 1)) - int(arguments.get("initial_epoch", 0))
        callbacks = arguments.get("callbacks")
        if type(callbacks) in (list, tuple) and any(is_a(each, "EarlyStopping") for each in callbacks or ()):
            last_time = attribute(attribute(running.model, "history"), "epoch")
            epochs = min(epochs, len(last_time)) if last_time and running.model.stop_training else epochs
        running.epochs = Pace(self._ledger, epochs)

    @contextmanager
    def _inside(self, running: _Call) -> Iterator[None]:
        ledger, key = self._ledger, (id(running.model), running.method)
        began, tracing = time.perf_counter(), ledger.booked[TRACING]
        was_compiled = key in self._compiled
        self._compiled.discard(key)
        self._running.append(running)
        try:
            yield
        finally:
            self._running.pop()
        if was_compiled:  # under a seed, a trial compiles anew
            ledger.left_out -= Cost.of(TRACING, ledger.booked[TRACING] - tracing)
        if running.calls:
            running.calls.seconds += time.perf_counter() - began
            running.calls.traces += ledger.booked[TRACING] > tracing

    def _end_epoch(self, original: Callable[..., Any], callbacks: Any, epoch: int, *given: Any, **options: Any) -> None:
        __tracebackhide__ = True
        original(callbacks, epoch, *given, **options)
        running = self._running[-1] if self._running and self._ledger.is_counting else None
        if running is None or running.epochs is None:
            return
        running.epochs_done += 1
        self._memos.are_full = True
        if running.epochs.has_seen_enough(running.epochs_done) and not running.model.stop_training:
            running.epochs.cut(running.epochs_done)
            running.epochs_left_out = callbacks.params["epochs"] - epoch - 1
            running.model.stop_training = self.has_cut = True

    def _end_step(self, original: Callable[..., Any], callbacks: Any, batch: int, logs: Any = None) -> None:
        __tracebackhide__ = True
        running = self._running[-1] if self._running else None
        if running and running is self._first_fit and not running.epochs_done and batch < _MOST_LOSSES:
            self.outputs.losses[batch] = logs.get("loss") if isinstance(logs, dict) else None
        original(callbacks, batch, logs)

    def _steps(self, original: Callable[..., Iterator[Any]], source: Any) -> Iterator[Any]:
        """In place of Keras' own count of the steps of one pass."""
        if not self._running or not self._ledger.is_counting:
            yield from original(source)
            return
        ledger, running = self._ledger, self._running[-1]
        is_keras3 = is_a(source, "EpochIterator")
        total = source.num_batches if is_keras3 else source.inferred_steps
        if running.calls:
            running.calls.steps = total
        pace, done, warm_at = Pace(ledger, total and int(total)), 0, 0.0
        for step in original(source):
            fetches, before = self._hooks.fetches, list(ledger.booked)
            yield step
            steps = source.steps_per_execution if is_keras3 else int(source.step_increment) + 1
            done += steps
            if running.feed:
                # The graph may have waited for the batch itself, and Python for a loader that holds its lock.
                hidden_in = ARITHMETIC if self._hooks.fetches == fetches else PYTHON
                unseen = running.feed.seconds * steps - (ledger.booked[DATA] - before[DATA])
                ledger.move(max(0, min(unseen, ledger.booked[hidden_in] - before[hidden_in])), hidden_in, DATA)
            if running.calls and done > steps:
                running.calls.step_seconds = (time.perf_counter() - warm_at) / (done - steps)
            elif done == steps:
                warm_at = time.perf_counter()
            if pace.has_seen_enough(done):
                pace.cut(done)
                running.is_cut = self.has_cut = True
                if is_keras3:
                    source.data_adapter.on_epoch_end()
                return


def _note(calls: Calls | None, model: Any, arguments: dict[str, Any]) -> None:
    if calls is None:
        return
    calls.arguments = calls.arguments or arguments
    rows = rows_of(arguments.get("x"))
    calls.most_rows = None if rows is None or calls.most_rows is None else max(rows, calls.most_rows)
    if len(calls.samples) < MOST_SAMPLES:
        calls.samples.append({"x": sort_of(arguments.get("x")), "y": sort_of(arguments.get("y"))})
        calls.is_eager = bool(model.run_eagerly or loaded_tensorflow().config.functions_run_eagerly())
