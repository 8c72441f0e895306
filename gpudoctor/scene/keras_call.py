"""The Keras call that failed, with its model and its arguments."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from types import FrameType
from typing import Any

from gpudoctor.core.objects import attribute, is_a
from gpudoctor.repair.code import Code
from gpudoctor.source.site import Site, name_at

_POSITIONAL = {
    "fit": ("x", "y", "batch_size", "epochs", "verbose", "callbacks", "validation_split", "validation_data"),
    "evaluate": ("x", "y", "batch_size", "verbose", "sample_weight", "steps"),
    "predict": ("x", "batch_size", "verbose", "steps"),
    "train_on_batch": ("x", "y", "sample_weight"),
    "test_on_batch": ("x", "y", "sample_weight"),
    "predict_on_batch": ("x",),
}
KERAS_METHODS = tuple(_POSITIONAL)
DEFAULT_BATCH_SIZE = 32
STEP_COUNTS = {"steps_per_epoch": "x", "steps": "x", "validation_steps": "validation_data"}  # and whose steps they are


@dataclass(frozen=True, eq=False)
class KerasCall:
    method: str
    model: Any
    arguments: dict[str, Any]  # those that were given, by name
    site: Site | None  # None when the call is not in a cell
    follows_training: bool = False  # in code that has yet to run, a `fit` of this model comes before it

    @property
    def x(self) -> Any:
        return self.arguments.get("x")

    @property
    def y(self) -> Any:
        return self.arguments.get("y")

    @property
    def trains(self) -> bool:
        return self.method in ("fit", "train_on_batch")

    @property
    def receiver_text(self) -> str:
        """The model as the user wrote it."""
        return self.site.func.holder.text if self.site else ""

    def position(self, name: str) -> int | None:
        order = _POSITIONAL[self.method]
        return order.index(name) if name in order else None

    def site_of(self, name: str) -> Site | None:
        """Where the user passes this argument."""
        return self.site and self.site.argument(name, self.position(name))

    def text_of(self, name: str) -> str:
        """The argument as the user wrote it, if that is short enough for a sentence."""
        return name_at(self.site_of(name), name)


def find_keras_call(frames: Sequence[FrameType], code: Code) -> KerasCall | None:
    if call := next(filter(None, map(call_through, frames)), None):
        return replace(call, site=code.failing_call(call.method))
    site = code.failing_call(*_POSITIONAL)
    model = code.value(site and site.receiver)
    return call_at(code, site, model) if site and is_a(model, "Model") else None


def call_through(frame: FrameType) -> KerasCall | None:
    """The call that a frame of Keras' `error_handler` wraps. Keras filters all its other frames out of a traceback."""
    own = frame.f_locals if frame.f_code.co_name == "error_handler" else {}
    method, positional = attribute(own.get("fn"), "__name__"), own.get("args")
    if method not in _POSITIONAL or not positional or not is_a(positional[0], "Model"):
        return None
    arguments = dict(zip(_POSITIONAL[method], positional[1:], strict=False)) | own["kwargs"]
    return KerasCall(method, positional[0], arguments, site=None)


def call_at(code: Code, site: Site, model: Any) -> KerasCall:
    """The call written at a site, with those arguments whose values the source shows."""
    positions = {name: position for position, name in enumerate(_POSITIONAL[site.callee])}
    names = [*positions, *filter(None, site.keywords)]
    values = {name: code.value(site.argument(name, positions.get(name))) for name in names}
    return KerasCall(site.callee, model, {name: value for name, value in values.items() if value is not None}, site)


def calls_to_make(code: Code) -> list[KerasCall]:
    """Each `fit`, `evaluate` and `predict` in the failed statement and the rest of its cell."""
    return [call_at(code, call, code.value(call.receiver)) for call in code.calls_ahead("fit", "evaluate", "predict")]
