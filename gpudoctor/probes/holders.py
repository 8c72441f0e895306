"""Which of the user's variables, and which frames of a traceback, hold the most memory."""

from __future__ import annotations

import heapq
import math
from collections.abc import Iterable, Mapping
from types import FrameType
from typing import Any

from gpudoctor.core.machine import Holder
from gpudoctor.core.objects import LIBRARIES, attribute, is_a, is_top_level, package_of
from gpudoctor.probes.allocator import item_bytes
from gpudoctor.probes.layers import weights_of
from gpudoctor.probes.shapes import shape_of

_SMALLEST = 1 << 20
_MOST = 5
_FAMILIES = {
    "Model": "model",
    "ndarray": "array",
    "DataFrame": "table",
    **dict.fromkeys(("_EagerTensorBase", "Variable", "KerasVariable"), "tensor"),
}


def largest_holders(namespace: Mapping[str, Any]) -> tuple[Holder, ...]:
    """The largest models, tensors and arrays, each once however many names it has."""
    named = {id(value): (name, value) for name, value in reversed(list(namespace.items())) if name[:1] != "_"}
    holders = (Holder(name, _kind(value), size) for name, value in named.values() if (size := size_of(value)))
    return tuple(it for it in heapq.nlargest(_MOST, holders, key=lambda it: it.size) if it.size >= _SMALLEST)


def tensors_held_by(frames: Iterable[FrameType]) -> int:
    """The bytes of the tensors in these frames' own variables."""
    values = (value for frame in frames if not is_top_level(frame) for value in frame.f_locals.values())
    return sum({id(it): size_of(it) for it in values if is_a(it, "_EagerTensorBase")}.values())


def size_of(value: Any) -> int:
    family = _family(type(value))
    if family == "model":
        return sum(map(size_of, weights_of(value)))
    if family == "array":
        return int(attribute(value, "nbytes", 0))
    if family == "table":
        return len(value) * sum(getattr(dtype, "itemsize", 8) for dtype in value.dtypes)
    if family == "tensor":
        dtype = attribute(value, "dtype")
        return math.prod(it or 1 for it in shape_of(value) or ()) * item_bytes(getattr(dtype, "name", str(dtype)))
    if family == "list" and 0 < len(value) <= 100_000 and _family(type(value[0])) in ("array", "tensor", "model"):
        return size_of(value[0]) * len(value)
    return 0


def _family(kind: type) -> str | None:
    if kind in (list, tuple):
        return "list"
    bases = (base.__name__ for base in kind.__mro__ if package_of(base) in LIBRARIES)
    family = next((_FAMILIES[name] for name in bases if name in _FAMILIES), None)
    return None if family == "table" and package_of(kind) != "pandas" else family


def _kind(value: Any) -> str:
    family = _family(type(value)) or ""
    device = str(attribute(value, "device", "")).rpartition("device:")[2] if family == "tensor" else ""
    return f"tensor on {device}" if device else family
