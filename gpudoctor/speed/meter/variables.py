"""The values of the kernel's variables as plain arrays, for comparing two runs."""

from __future__ import annotations

import itertools
import sys
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from gpudoctor.core.objects import is_a
from gpudoctor.probes.layers import weights_of
from gpudoctor.repair.transaction import is_users_class

Leaves = dict[str, tuple[str, Any]]  # by the code that reaches it: what kind of value it is, and an array or a text
_MOST_ITEMS, _MOST_NUMBERS, _DEEPEST, _MOST_LEAVES = 50, 4096, 4, 1000


def leaves_of(namespace: Mapping[str, Any], names: Iterable[str]) -> Leaves:
    found: Leaves = {}
    for name in names:
        if name in namespace and name != "_":
            leaves = itertools.islice(_leaves(name, namespace[name], 0), _MOST_LEAVES)
            found |= {path: (kind, value) for path, kind, value in leaves}
    return found


def _leaves(path: str, value: Any, depth: int) -> Iterator[tuple[str, str, Any]]:
    numpy = sys.modules["numpy"]
    parts: Iterable[tuple[str, Any]] = ()
    if isinstance(value, bool | int | float) or is_a(value, "generic", "ndarray"):
        yield path, f"array {numpy.shape(value)}", _some_of(value)
    elif isinstance(value, str):
        yield path, "text", numpy.array([value], object)
    elif is_a(value, "_EagerTensorBase", "Variable", "KerasVariable") and value.dtype not in ("resource", "variant"):
        yield path, f"tensor {tuple(value.shape)}", _some_of(value.numpy())
    elif is_a(value, "Series"):
        yield path, f"column {value.shape}", _some_of(value.to_numpy())
    elif is_a(value, "DataFrame"):
        parts = ((f"[{name!r}]", column) for name, column in value.items())
    elif is_a(value, "Metric", "BaseOptimizer", "_BaseOptimizer"):
        counters = value.variables if is_a(value, "Metric") else [value.iterations]
        parts = ((f".variables[{index}]", variable) for index, variable in enumerate(counters))
    elif is_a(value, "Layer"):
        # As one array, since a weight whose gradient is all rounding error may differ as much as it likes.
        weights = [_some_of(weight.numpy()) for weight in weights_of(value) if "float" in str(weight.dtype)]
        if weights:
            yield path, "weights", numpy.concatenate(weights)
        plain = (item for item in vars(value).items() if isinstance(item[1], int | float | list))
        parts = ((f".{name}", part) for name, part in plain if is_users_class(type(value)) and name[0] != "_")
    elif isinstance(value, list | tuple | dict):
        yield path, f"{len(value)} items", numpy.zeros(0)
        items = value.items() if isinstance(value, dict) else enumerate(value)
        ends = items if isinstance(value, dict) or len(value) <= _MOST_ITEMS else list(items)[-_MOST_ITEMS:]
        parts = ((f"[{key!r}]", part) for key, part in ends)
    elif is_users_class(type(value)) and hasattr(value, "__dict__"):
        parts = ((f".{name}", part) for name, part in vars(value).items())
    for step, part in itertools.islice(parts, _MOST_ITEMS if depth < _DEEPEST else 0):
        yield from _leaves(path + step, part, depth + 1)


def _some_of(value: Any) -> Any:
    array = sys.modules["numpy"].asarray(value)
    return array.flat[:: max(1, array.size // _MOST_NUMBERS)].copy()
