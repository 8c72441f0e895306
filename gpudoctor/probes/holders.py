"""Which of the user's variables, and which frames of a traceback, hold the most memory."""

from __future__ import annotations

import heapq
import math
import mmap
from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import islice
from types import FrameType
from typing import Any

from gpudoctor.core.machine import Holder
from gpudoctor.core.objects import LIBRARIES, attribute, is_a, is_top_level, package_of
from gpudoctor.probes import backends
from gpudoctor.probes.allocator import item_bytes
from gpudoctor.probes.layers import weights_of
from gpudoctor.probes.shapes import shape_of

_SMALLEST = 1 << 20
_MOST = 5
_MOST_ITEMS, _FEWEST_ITEMS, _DEEPEST = 1000, 3, 3  # of the items in containers
_IPYTHONS = ("In", "Out")
_CONTAINERS = ("list", "dict")
_SCALARS = (str, int, float)
_FAMILIES = {
    "Model": "model",
    "ndarray": "array",
    "DataFrame": "table",
    "list": "list",
    "tuple": "list",
    "dict": "dict",
    **dict.fromkeys(("Variable", "KerasVariable"), "tensor"),
}


def largest_holders(namespace: Mapping[str, Any]) -> tuple[Holder, ...]:
    """The largest variables. Memory that several share is counted once, for the one that has most claim to it."""
    own = {name: value for name, value in list(namespace.items()) if name[:1] != "_" and name not in _IPYTHONS}
    held = {name: buffers for name, value in own.items() if (buffers := _buffers(value, _MOST_ITEMS, _DEEPEST))}

    def claim(name: str) -> tuple[bool, int, bool]:
        is_a_view = id(own[name]) not in held[name]
        return _family(own[name]) in _CONTAINERS, -sum(held[name].values()), is_a_view

    holders = []
    counted: set[int] = set()
    for name in sorted(held, key=claim):
        size = sum(size for owner, size in held[name].items() if owner not in counted)
        counted.update(held[name])
        if size >= _SMALLEST:
            holders.append(Holder(name, _kind(own[name]), size))
    return tuple(heapq.nlargest(_MOST, holders, key=lambda holder: holder.size))


def tensors_held_by(frames: Iterable[FrameType]) -> int:
    """The bytes of the tensors in these frames' own variables."""
    values = (value for frame in frames if not is_top_level(frame) for value in frame.f_locals.values())
    return sum({id(value): size_of(value) for value in values if backends.is_tensor(value)}.values())


def size_of(value: Any) -> int:
    """The bytes that a copy would take."""
    family = _family(value)
    if family == "model":
        return sum(map(size_of, weights_of(value)))
    if family == "array":
        return int(attribute(value, "nbytes", 0))
    if family == "table":
        return len(value) * sum(getattr(dtype, "itemsize", 8) for dtype in value.dtypes)
    if family == "tensor":
        owner = backends.owner_of(value)
        dtype = owner.dtype_of(value) if owner else attribute(value, "dtype")
        return math.prod(size or 1 for size in shape_of(value) or ()) * item_bytes(getattr(dtype, "name", str(dtype)))
    if type(value) in (list, tuple) and 0 < len(value) <= 100_000 and _family(value[0]) in ("array", "tensor", "model"):
        return size_of(value[0]) * len(value)
    return 0


def _buffers(value: Any, most_items: int, depth: int) -> dict[int, int]:
    """The bytes that a value keeps alive, by the id of their owner."""
    family = _family(value)
    if family == "array":
        return _array_buffer(value)
    if family == "model":
        return {id(weight): size_of(weight) for weight in weights_of(value)}
    if family == "table":
        blocks = [attribute(block, "values") for block in attribute(attribute(value, "_mgr"), "blocks", ())]
        return {owner: size for block in blocks for owner, size in _array_buffer(block).items()}
    if family == "tensor":
        return {id(value): size_of(value)}
    return _buffers_of_items(value, most_items, depth) if family in _CONTAINERS and depth else {}


def _array_buffer(array: Any) -> dict[int, int]:
    """A view keeps the whole of its base alive, and nothing more, whatever its own shape."""
    owner, base = array, attribute(array, "base")
    while is_a(base, "ndarray", "DummyArray"):  # NumPy's stride tricks put the second between a view and its base
        owner, base = base, attribute(base, "base")
    return {} if type(base) is mmap.mmap else {id(owner): int(attribute(owner, "nbytes", 0))}


def _buffers_of_items(container: Any, most_items: int, depth: int) -> dict[int, int]:
    """A long container is estimated from an even sample."""
    plain: Any = next(kind for kind in (dict, list, tuple) if issubclass(type(container), kind))
    length = plain.__len__(container)  # a subclass's own methods are the user's code
    items = dict.values(container) if plain is dict else plain.__iter__(container)
    sample = list(islice(items, 0, None, math.ceil(length / most_items) or 1))
    sizes: dict[int, int] = {}
    sightings: Counter[int] = Counter()
    for item in sample:
        if type(item) not in _SCALARS:
            found = _buffers(item, max(most_items // len(sample), _FEWEST_ITEMS), depth - 1)
            sizes |= found
            sightings.update(found.keys())
    # A buffer that several sampled items share stands for no others.
    return {owner: size * length // len(sample) if sightings[owner] == 1 else size for owner, size in sizes.items()}


def _family(value: Any) -> str | None:
    if backends.is_tensor(value):
        return "tensor"
    kind = type(value)
    bases = (base.__name__ for base in kind.__mro__ if package_of(base) in LIBRARIES)
    family = next((_FAMILIES[name] for name in bases if name in _FAMILIES), None)
    return None if family == "table" and package_of(kind) != "pandas" else family


def _kind(value: Any) -> str:
    family, owner = _family(value) or "", backends.owner_of(value)
    device = str(attribute(value, "device", "")).rpartition("device:")[2] if family == "tensor" else ""
    device = owner.device_of(value) if owner else device
    return f"tensor on {device}" if device else family
