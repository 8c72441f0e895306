"""The facts of one `fit`, `evaluate` or `predict`, read as it ends."""

from __future__ import annotations

import math
import sys
import traceback
from dataclasses import dataclass, field
from types import FrameType
from typing import Any

from gpudoctor.core.objects import attribute, is_a
from gpudoctor.probes import backends
from gpudoctor.probes.data import as_array
from gpudoctor.probes.layers import has_own_step, trainable_weights_of
from gpudoctor.probes.non_finite import is_broken
from gpudoctor.probes.pipeline import leaves
from gpudoctor.probes.shapes import shape_of
from gpudoctor.probes.variables import number_in
from gpudoctor.scene.keras_call import KerasCall, call_through

_MOST_BATCHES = 2000


@dataclass(frozen=True)
class Start:
    """How a `fit` began. It holds nothing alive."""

    steps: int | None  # the optimizer's count, where that rises by one with each batch
    rate: float | None
    is_broken: bool  # the weights were NaN already
    setting: tuple[object, ...]  # what a search varies from trial to trial


@dataclass(frozen=True)
class Run:
    call: KerasCall
    start: Start | None = None
    losses: dict[str, list[float]] = field(default_factory=dict)  # by the name in the logs, for each epoch
    epochs: int = 0
    steps_per_epoch: int | None = None
    steps_taken: int | None = None
    was_stopped: bool = False  # by a callback
    rate: float | None = None
    predicts_nan: bool = False

    @property
    def lost_loss(self) -> str | None:
        """The name of a loss that ended at NaN or infinity, the training's before the validation's."""
        lost = [name for name, values in self.losses.items() if values and not math.isfinite(values[-1])]
        return min(lost, key=lambda name: (name.startswith("val_"), name != "loss"), default=None)


def outermost_call(frame: FrameType) -> KerasCall | None:
    """The call that a frame of Keras' own method runs, unless it is a part of another, as validation is of `fit`."""
    wrapper = frame.f_back
    if wrapper is None:
        return None
    callers = traceback.walk_stack(wrapper.f_back) if wrapper.f_back else ()
    return None if any(call_through(caller) for caller, _ in callers) else call_through(wrapper)


def start_of(call: KerasCall) -> Start:
    weights, optimizer = trainable_weights_of(call.model), attribute(call.model, "optimizer")
    rate = _rate_of(optimizer)
    setting = (type(optimizer).__name__, rate, call.arguments.get("batch_size"), *map(shape_of, weights))
    return Start(_steps_of(call.model), rate, any(map(is_broken, [*weights[:1], *weights[-1:]])), setting)


def finished_fit(call: KerasCall, callbacks: Any, start: Start) -> Run:
    record = vars(attribute(callbacks, "_history"))
    epochs, steps = len(record.get("epoch", ())), _steps_of(call.model)
    logged = {name: values[len(values) - epochs :] for name, values in record["history"].items()}
    return Run(
        call,
        start,
        losses=_losses(logged),
        epochs=epochs,
        steps_per_epoch=(record.get("params") or {}).get("steps"),
        steps_taken=None if steps is None or start.steps is None else steps - start.steps,
        was_stopped=attribute(call.model, "stop_training") is True,
        rate=_rate_of(attribute(call.model, "optimizer")),
    )


def finished_evaluation(call: KerasCall, frame: FrameType) -> Run:
    logs = frame.f_locals.get("logs")
    return Run(call, losses=_losses({name: [value] for name, value in logs.items()} if type(logs) is dict else {}))


def finished_prediction(call: KerasCall, frame: FrameType) -> Run:
    batches = list(leaves(frame.f_locals.get("outputs")))[:_MOST_BATCHES]
    return Run(call, predicts_nan=any(map(_starts_a_row_with_nan, batches)))


def _starts_a_row_with_nan(batch: Any) -> bool:
    """NaN fills the whole output of a sample, so its first value tells, however large the output is."""
    owner = backends.owner_of(batch)
    if not (owner or is_a(batch, "ndarray")) or not batch.shape or 0 in batch.shape:
        return False
    numpy = sys.modules["numpy"]
    held = batch if owner and "CPU" not in owner.device_of(batch) else as_array(batch)
    firsts = as_array(held[(slice(None), *[0] * (len(batch.shape) - 1))])
    return bool(firsts.dtype.kind == "f" and numpy.isnan(firsts).any())


def _losses(logged: dict[str, list[Any]]) -> dict[str, list[float]]:
    return {
        name: [float(value) for value in values if is_a(value, "float", "floating")]
        for name, values in logged.items()
        if type(name) is str and name.endswith("loss")
    }


def _steps_of(model: Any) -> int | None:
    optimizer = attribute(model, "optimizer")
    if has_own_step(model) or "LossScale" in type(optimizer).__name__:
        return None
    # `iterations` leaves out accumulated batches, in the releases that have both.
    steps = number_in(attribute(optimizer, "_iterations", attribute(optimizer, "iterations")))
    return None if steps is None else int(steps)


def _rate_of(optimizer: Any) -> float | None:
    """None for a schedule, which may be the user's code."""
    rate = number_in(attribute(optimizer, "_learning_rate"))
    return None if rate is None else float(rate)
