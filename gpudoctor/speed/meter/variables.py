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
    if leaf := _leaf(value):
        yield path, *leaf
    if depth < _DEEPEST:
        for step, part in itertools.islice(_parts(value), _MOST_ITEMS):
            yield from _leaves(path + step, part, depth + 1)


def _leaf(value: Any) -> tuple[str, Any] | None:
    """What kind of value it is, and some of the numbers or the text that it holds itself."""
    numpy = sys.modules["numpy"]
    if isinstance(value, bool | int | float) or is_a(value, "generic", "ndarray"):
        return f"array {numpy.shape(value)}", _some_of(value)
    if isinstance(value, str):
        return "text", numpy.array([value], object)
    if is_a(value, "_EagerTensorBase", "Variable", "KerasVariable") and value.dtype not in ("resource", "variant"):
        return f"tensor {tuple(value.shape)}", _some_of(value.numpy())
    if is_a(value, "Series"):
        return f"column {value.shape}", _some_of(value.to_numpy())
    if is_a(value, "Layer") and not is_a(value, "Metric"):
        # As one array, since a weight whose gradient is all rounding error may differ as much as it likes.
        weights = [_some_of(weight.numpy()) for weight in weights_of(value) if "float" in str(weight.dtype)]
        return ("weights", numpy.concatenate(weights)) if weights else None
    if isinstance(value, list | tuple | dict):
        return f"{len(value)} items", numpy.zeros(0)
    return None


def _parts(value: Any) -> Iterable[tuple[str, Any]]:
    """The values inside it, each with the code that follows its name to reach it."""
    if is_a(value, "DataFrame"):
        return ((f"[{name!r}]", column) for name, column in value.items())
    if is_a(value, "Metric", "BaseOptimizer", "_BaseOptimizer"):
        counters = value.variables if is_a(value, "Metric") else [value.iterations]
        return ((f".variables[{index}]", variable) for index, variable in enumerate(counters))
    if isinstance(value, list | tuple | dict):
        items = value.items() if isinstance(value, dict) else list(enumerate(value))[-_MOST_ITEMS:]
        return ((f"[{key!r}]", part) for key, part in items)
    if not is_users_class(type(value)) or not hasattr(value, "__dict__"):
        return ()
    return ((f".{name}", part) for name, part in vars(value).items() if _is_compared(value, name, part))


def _is_compared(owner: Any, name: str, part: Any) -> bool:
    """Of a layer, Keras' own attributes are left out."""
    return not is_a(owner, "Layer") or (isinstance(part, int | float | list) and not name.startswith("_"))


def _some_of(value: Any) -> Any:
    array = sys.modules["numpy"].asarray(value)
    return array.flat[:: max(1, array.size // _MOST_NUMBERS)].copy()
