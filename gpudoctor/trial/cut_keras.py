"""End each `fit`, `evaluate` and `predict` after a few steps. Their arguments stay, so Keras checks the real ones."""

from __future__ import annotations

import inspect
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from gpudoctor.core.objects import is_a
from gpudoctor.probes import backends
from gpudoctor.probes.pipeline import leaves
from gpudoctor.repair.patches import keras_classes, wrapped
from gpudoctor.scene.keras_call import KerasCall
from gpudoctor.trial.clock import Clock, Cost

FEWEST_STEPS = 3
SAMPLE_SECONDS = 2.0  # for which steps are timed
ENQUEUERS = (
    "keras.src.trainers.data_adapters.py_dataset_adapter.PyDatasetEnqueuer",
    *(f"{keras}.src.utils.data_utils.SequenceEnqueuer" for keras in ("keras", "tf_keras")),
)
STEP_COUNTERS = (
    ("keras.src.trainers.epoch_iterator.EpochIterator", "_enumerate_iterator"),
    *((f"{keras}.src.engine.data_adapter.DataHandler", "steps") for keras in ("keras", "tf_keras")),
)


@dataclass
class _Pass:
    """One pass through training, validation or prediction data."""

    kind: str
    epoch: int
    total: int | None = None
    began: float = field(default_factory=time.monotonic)
    done: int = 0
    marks: list[tuple[float, int]] = field(default_factory=list)  # when each step ended, and how many were done then
    is_cut: bool = False

    @property
    def seconds_timed(self) -> float:
        """From the end of the first step to that of the last."""
        return self.marks[-1][0] - self.marks[0][0]

    @property
    def seconds_a_step(self) -> float:
        """The first steps fill buffers and the GPU's queue, so only the later ones count."""
        skipped = min(len(self.marks) // 3, len(self.marks) - 2)
        (began, first), (ended, last) = self.marks[skipped], self.marks[-1]
        return (ended - began) / (last - first)


@dataclass
class _Call:
    """A `fit`, `evaluate` or `predict` that is running."""

    call: KerasCall
    passes: list[_Pass] = field(default_factory=list)
    epoch_starts: list[Cost] = field(default_factory=list)
    epoch_cost: Cost = field(default_factory=Cost)
    epochs_left_out: int = 0

    def latest_pass(self, kind: str) -> _Pass | None:
        return next((data_pass for data_pass in reversed(self.passes) if data_pass.kind == kind), None)


class KerasCuts:
    """Cuts Keras' calls short. `on_return` hears of each one that the user's code has made."""

    def __init__(self, clock: Clock, on_return: Callable[[KerasCall], None], say: Callable[[str], None]) -> None:
        self._clock, self._on_return, self._say = clock, on_return, say
        self._thread = threading.get_ident()
        self._running: list[_Call] = []
        self._warm: set[tuple[int, str]] = set()  # the models and kinds of step that have been compiled
        self.has_cut = False

    @contextmanager
    def in_place(self) -> Iterator[None]:
        listeners: dict[str, Callable[..., Any]] = {
            "on_epoch_begin": self._begin_epoch,
            "on_epoch_end": self._end_epoch,
            **{f"on_{kind}_batch_end": partial(self._end_step, kind) for kind in ("train", "test", "predict")},
            **{f"on_{kind}_begin": partial(self._begin_pass, kind) for kind in ("test", "predict")},
        }
        with ExitStack() as stack:
            for model in keras_classes("Model"):
                for method in ("fit", "evaluate", "predict"):
                    stack.enter_context(wrapped(model, method, partial(self._call, method)))
            for callbacks in keras_classes("callbacks.CallbackList"):
                for event, listener in listeners.items():
                    stack.enter_context(wrapped(callbacks, event, partial(self._if_ours, listener)))
            for owner, name in STEP_COUNTERS:
                stack.enter_context(wrapped(owner, name, self._steps))
            for enqueuer in ENQUEUERS:
                stack.enter_context(wrapped(enqueuer, "start", partial(start_workers, stack)))
            stack.enter_context(wrapped("torch.utils.data.DataLoader", "__iter__", _without_workers))
            yield

    def _if_ours(
        self, listener: Callable[..., Any], original: Callable[..., Any], *positional: Any, **options: Any
    ) -> Any:
        __tracebackhide__ = True
        if not self._running or threading.get_ident() != self._thread:
            return original(*positional, **options)
        return listener(partial(original, *positional, **options), *positional)

    def _call(self, method: str, original: Callable[..., Any], model: Any, /, *positional: Any, **options: Any) -> Any:
        __tracebackhide__ = True
        arguments = arguments_of(original, model, positional, options)
        if arguments is None or options.get("_use_cached_eval_dataset") or threading.get_ident() != self._thread:
            return original(model, *positional, **options)
        if method == "fit":
            _bring_forward(options, arguments.get("callbacks"))
        running = _Call(KerasCall(method, model, arguments, None))
        self._running.append(running)
        try:
            result = original(model, *positional, **options)
        finally:
            self._running.pop()
        self._book_savings(running)
        if method == "fit":
            pad_history(result, running.epochs_left_out)
        elif method == "predict" and running.passes and running.passes[-1].is_cut:
            result = padded(result, rows_of(running.call.x))
        if not self._running:
            self._on_return(running.call)
        return result

    def _begin_epoch(self, proceed: Callable[[], Any], callbacks: Any, *positional: Any) -> None:
        __tracebackhide__ = True
        running = self._running[-1]
        running.epoch_starts.append(self._clock.real_run())
        running.passes.append(_Pass("train", len(running.epoch_starts)))
        proceed()

    def _end_epoch(self, proceed: Callable[[], Any], callbacks: Any, epoch: int, *positional: Any) -> None:
        __tracebackhide__ = True
        running = self._running[-1]
        model = running.call.model
        proceed()
        timed = running.epoch_starts[1:] or running.epoch_starts  # the first one compiles
        cost = self._clock.real_run() - timed[0]
        running.epoch_cost = cost * (1 / len(timed))
        is_enough = (len(running.epoch_starts) > 1 and cost.seconds > SAMPLE_SECONDS) or self._clock.is_short
        if is_enough and not model.stop_training:
            running.epochs_left_out = callbacks.params["epochs"] - epoch - 1
            model.stop_training = running.epochs_left_out > 0

    def _begin_pass(self, kind: str, proceed: Callable[[], Any], callbacks: Any) -> None:
        __tracebackhide__ = True
        running = self._running[-1]
        running.passes.append(_Pass(kind, len(running.epoch_starts)))
        proceed()

    def _end_step(self, kind: str, proceed: Callable[[], Any], callbacks: Any, step: int, *positional: Any) -> None:
        __tracebackhide__ = True
        proceed()
        backends.active().wait_for(positional)
        running, now = self._running[-1], time.monotonic()
        current = running.latest_pass(kind)
        if current is None:
            return
        if (id(running.call.model), kind) not in self._warm:
            self._warm.add((id(running.call.model), kind))
            self._clock.compiling += now - current.began
        current.done = step + 1
        current.marks.append((now, current.done))
        self._say(f"`{running.call.method}`, step {current.done}")
        self._clock.check()
        if current.done != current.total and self._has_seen_enough(running.call, current):
            current.is_cut = True

    def _has_seen_enough(self, call: KerasCall, current: _Pass) -> bool:
        if len(current.marks) < FEWEST_STEPS or (current.kind == "predict" and rows_of(call.x) is None):
            return False
        is_warming_up = call.trains and current.epoch == 1 and call.arguments.get("epochs", 1) > 1
        return is_warming_up or self._clock.is_short or current.seconds_timed > SAMPLE_SECONDS

    def _steps(self, original: Callable[..., Iterator[Any]], source: Any) -> Iterator[Any]:
        """Stand in for Keras' own count of the steps of one pass, and end it where the pass is cut."""
        passes = self._running[-1].passes if self._running else []
        current = passes[-1] if passes and not passes[-1].marks else _Pass("", 0)
        is_keras3 = is_a(source, "EpochIterator")
        current.total = source.num_batches if is_keras3 else source.inferred_steps
        for step in original(source):
            yield step
            if current.is_cut:
                break
        if current.is_cut and is_keras3:
            source.data_adapter.on_epoch_end()

    def _book_savings(self, running: _Call) -> None:
        """Tell the clock what the cuts have saved."""
        passes = running.passes
        timed = {data_pass.kind: data_pass for data_pass in passes if len(data_pass.marks) >= FEWEST_STEPS}
        full_steps = {data_pass.kind: data_pass.done for data_pass in passes if not data_pass.is_cut}
        for cut in (data_pass for data_pass in passes if data_pass.is_cut):
            total = cut.total or full_steps.get(cut.kind)
            is_in_the_last_epoch = cut.epoch == len(running.epoch_starts)  # it stands for those that were left out
            repeats = 1 + running.epochs_left_out if is_in_the_last_epoch else 1
            self._clock.leave_out(Cost(timed[cut.kind].seconds_a_step), total and (total - cut.done) * repeats)
            self.has_cut = True
        self._clock.leave_out(running.epoch_cost, running.epochs_left_out)
        if running.epochs_left_out:
            running.call.model.stop_training, self.has_cut = False, True


def start_workers(
    stack: ExitStack, start: Callable[..., None], enqueuer: Any, *positional: Any, **options: Any
) -> None:
    """Start Keras' workers, and stop them with the stack: after a cut they would go on calling the user's code."""
    start(enqueuer, *positional, **options)
    stack.callback(lambda: enqueuer.is_running() and enqueuer.stop())


def _without_workers(iterate: Callable[[Any], Any], loader: Any) -> Any:
    """Iterate over a `DataLoader` in this process, as its workers would be outside the trial's guard."""
    __tracebackhide__ = True
    settings = {name: vars(loader)[name] for name in ("num_workers", "timeout")}
    vars(loader).update(dict.fromkeys(settings, 0))
    try:
        return iterate(loader)
    finally:
        vars(loader).update(settings)


def arguments_of(
    method: Callable[..., Any], model: Any, positional: tuple[Any, ...], options: dict[str, Any]
) -> dict[str, Any] | None:
    """A call's arguments by name. None if they do not fit, which Keras will say."""
    try:
        bound = inspect.signature(method).bind(model, *positional, **options).arguments
    except TypeError:
        return None
    return {name: value for name, value in bound.items() if name not in ("self", "kwargs") and value is not None}


def _bring_forward(options: dict[str, Any], callbacks: Any) -> None:
    """What would happen only every so many epochs or steps happens in each epoch of a trial."""
    if "validation_freq" in options:
        options["validation_freq"] = 1
    for callback in callbacks if type(callbacks) in (list, tuple) else [callbacks]:
        if is_a(callback, "ModelCheckpoint") and "{batch" not in str(callback.filepath):
            vars(callback).update(save_freq="epoch", period=1)


def pad_history(history: Any, epochs: int) -> None:
    """Repeat the last values for the epochs left out. Later lines may count on one for each, as a plot does."""
    if is_a(history, "History") and epochs:
        history.epoch += range(history.epoch[-1] + 1, history.epoch[-1] + 1 + epochs)
        for values in history.history.values():
            values += values[-1:] * epochs


def rows_of(data: Any) -> int | None:
    if is_a(data, "Iterator"):  # one of Keras' image iterators
        return int(data.n)
    first: Any = next(leaves(data), None)
    return len(first) if is_a(first, "ndarray", "DataFrame", "Series") or backends.is_tensor(first) else None


def padded(predictions: Any, rows: int | None) -> Any:
    """The rows that were predicted, repeated to the number that later lines expect."""
    if type(predictions) is dict:
        return {key: padded(part, rows) for key, part in predictions.items()}
    if type(predictions) in (list, tuple):
        return type(predictions)(padded(part, rows) for part in predictions)
    if not is_a(predictions, "ndarray"):
        return predictions
    return sys.modules["numpy"].resize(predictions, (rows, *predictions.shape[1:]))
