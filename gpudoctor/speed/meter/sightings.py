"""What a measured run has seen of the user's calls."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from types import FrameType
from typing import Any, Literal

from gpudoctor.core.objects import is_a
from gpudoctor.parse.frames import Frame

Line = tuple[str, int, str]  # a file, a line in it, and the function
Stack = tuple[Line, ...]  # the user's own, innermost first
Kind = Literal["tensor", "array", "table", "float", "int", "list", "other"]
MOST_SAMPLES = 12


@dataclass(frozen=True)
class Sort:
    """As much of a value as decides how it is traced."""

    kind: Kind
    dtype: str = ""
    shape: tuple[int | None, ...] = ()
    value: object = None  # of a number or a short list


@dataclass
class Calls:
    """Those of one kind from one line."""

    kind: str  # a method of Keras, or "traced", "layer" or "gradient"
    stack: Stack
    subject: Any  # the model or the `tf.function`
    count: int = 0
    seconds: float = 0.0
    traces: int = 0
    subjects: int = 1  # how often it was another one than before
    arguments: dict[str, Any] = field(default_factory=dict)  # those of the first call of a Keras method
    samples: list[dict[str | int, Sort]] = field(default_factory=list)  # arguments, or the caller's variables
    most_rows: int | None = 0  # None if they cannot be counted
    steps: int | None = None  # in one pass
    step_seconds: float = 0.0  # of one of Keras' steps, or of the last call of a traced function
    is_eager: bool = False

    @property
    def has_single_rows(self) -> bool:
        firsts = [*self.sorts_of("x"), *self.sorts_of(0)]
        return bool(firsts) and all(sort.shape[:1] == (1,) for sort in firsts)

    def sorts_of(self, key: str | int) -> list[Sort]:
        """The different ones."""
        return list(dict.fromkeys(sample[key] for sample in self.samples if key in sample))


class Sightings:
    def __init__(self) -> None:
        self.calls: dict[tuple[str, Line], Calls] = {}
        self.count = 0

    def note(self, kind: str, subject: Any, frame: FrameType | None) -> Calls | None:
        """`frame` is the user's."""
        self.count += 1
        if frame is None:
            return None
        key = (kind, _line_of(frame))
        calls = self.calls.get(key) or self.calls.setdefault(key, Calls(kind, stack_of(frame), subject))
        calls.count += 1
        calls.subjects += subject is not calls.subject
        calls.subject = subject
        return calls


@lru_cache(maxsize=4096)
def is_users(file: str) -> bool:
    return Frame(file).is_users


def users_caller() -> FrameType | None:
    """The frame that called into the meter, through a library's thin wrappers, if it is the user's."""
    frame: FrameType | None = sys._getframe(1)
    while frame and (frame.f_code.co_name == "error_handler" or _is_ours(frame.f_code.co_filename)):
        frame = frame.f_back
    return frame if frame and is_users(frame.f_code.co_filename) else None


@lru_cache(maxsize=4096)
def _is_ours(file: str) -> bool:
    return Frame(file).is_ours


def stack_of(frame: FrameType | None) -> Stack:
    lines = []
    while frame and frame.f_code.co_name != "measured_run":
        if is_users(frame.f_code.co_filename):
            lines.append(_line_of(frame))
        frame = frame.f_back
    return tuple(lines)


def _line_of(frame: FrameType) -> Line:
    return frame.f_code.co_filename, frame.f_lineno, frame.f_code.co_name


def sort_of(value: Any) -> Sort:
    if isinstance(value, float) or is_a(value, "floating"):
        return Sort("float", value=float(value))
    if type(value) is int or is_a(value, "integer"):
        return Sort("int", value=int(value))
    if is_a(value, "_EagerTensorBase", "ndarray"):
        return Sort("array" if is_a(value, "ndarray") else "tensor", value.dtype.name, tuple(value.shape))
    if is_a(value, "DataFrame", "Series"):
        return Sort("table", shape=value.shape)
    if type(value) in (list, tuple) and value:
        first = sort_of(value[0])
        if first.kind in ("float", "int", "list"):
            return Sort("list", first.dtype or first.kind, (len(value), *first.shape), repr(value[:8])[:200])
    return Sort("other")


def sorts_of(values: Mapping[Any, Any]) -> dict[str | int, Sort]:
    return {key: sort_of(value) for key, value in list(values.items())}
