"""What a sketch holds in place of the values that it cannot or may not work out."""

from __future__ import annotations

import ast
import inspect
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from gpudoctor.core.objects import is_a, package_of
from gpudoctor.source.statement import Statement

MOST_VALUES = 2_000_000  # in an array that is computed with; a larger one is only sliced
_MOST_OBJECTS = 200_000
_SCALARS = (int, float, bool, str, bytes, complex, type(None), type(...), slice, range)
_MISSING_MARKS = ("NAType", "NaTType")
ARRAYS = ("ndarray", "DataFrame", "Series", "Index", "ExtensionArray")


class Unknown:
    """Any value at all."""


UNKNOWN = Unknown()


@dataclass(frozen=True, eq=False)
class OpaqueModel:
    """A model whose layers are unknown. For one from a file, `model` has its input, and nothing else of it."""

    model: Any = None
    lacks_compile: bool = False
    has_built_in_loss: bool = False


@dataclass(frozen=True, eq=False)
class Shaped:
    """An array whose values and number of rows are unknown."""

    shape: tuple[int | None, ...]
    dtype: str

    def attribute(self, name: str) -> Any:
        return (UNKNOWN, *self.shape[1:]) if name == "shape" else UNKNOWN


class Refusal(Exception):
    """The code would raise `error` here."""

    def __init__(self, error: Exception) -> None:
        self.error = error


@dataclass(eq=False)
class Scope:
    """The variables of one call of a helper."""

    name: str
    outer: Scope | None = None
    variables: dict[str, Any] = field(default_factory=dict)
    global_names: set[str] = field(default_factory=set)


@dataclass(frozen=True, eq=False)
class Helper:
    """One of the user's functions, as source. It is read, and never called."""

    node: ast.FunctionDef | ast.Lambda
    statement: Statement
    defaults: dict[str, Any]
    outer: Scope | None = None

    @property
    def signature(self) -> inspect.Signature:
        node, kind = self.node.args, inspect.Parameter
        groups = {
            kind.POSITIONAL_ONLY: node.posonlyargs,
            kind.POSITIONAL_OR_KEYWORD: node.args,
            kind.VAR_POSITIONAL: [node.vararg] if node.vararg else [],
            kind.KEYWORD_ONLY: node.kwonlyargs,
            kind.VAR_KEYWORD: [node.kwarg] if node.kwarg else [],
        }
        return inspect.Signature(
            [
                inspect.Parameter(each.arg, sort, default=self.defaults.get(each.arg, kind.empty))
                for sort, group in groups.items()
                for each in group
            ]
        )


def parts_of(value: Any, depth: int = 0) -> Iterator[Any]:
    """The value, or what its lists, tuples, sets and dicts hold."""
    if type(value) not in (list, tuple, set, dict):
        yield value
    elif depth > 6 or len(value) > _MOST_OBJECTS:
        yield UNKNOWN
    else:
        for part in [*value, *value.values()] if type(value) is dict else value:
            yield from parts_of(part, depth + 1)


def is_known(value: Any) -> bool:
    return not any(type(part) in (Unknown, Helper, OpaqueModel, Shaped) for part in parts_of(value))


def is_plain(value: Any) -> bool:
    """Whether it is small, and no function of a library could reach the user's code through it."""
    total = 0
    for part in parts_of(value):
        if not _is_plain_part(part):
            return False
        total += size_of(part)
    return total <= MOST_VALUES


def is_array(value: Any) -> bool:
    """A library's own array, table or tensor, and not a subclass of the user's."""
    return is_a(value, *ARRAYS, "_EagerTensorBase") and package_of(type(value)) in ("numpy", "pandas", "tensorflow")


def is_a_path(value: Any) -> bool:
    return type(value) is str or package_of(type(value)) == "pathlib"


def size_of(value: Any) -> int:
    if is_array(value):
        return math.prod(value.shape)
    return len(value) if type(value) is range else 1


def _is_plain_part(value: Any) -> bool:
    if type(value) in _SCALARS or is_a(value, "generic", "dtype", "DType", "TensorShape", *_MISSING_MARKS):
        return True
    if type(value) is type:
        return value in _SCALARS or package_of(value) == "numpy"
    if not is_array(value) or size_of(value) > MOST_VALUES:
        return False
    if is_a(value, "DataFrame"):
        return all(_is_plain_part(column) for _, column in value.select_dtypes(object).items())
    if str(value.dtype) != "object":
        return True
    cells = value.ravel().tolist() if is_a(value, "ndarray") else value.tolist()
    return len(cells) <= _MOST_OBJECTS and all(map(_is_plain_cell, {type(cell): cell for cell in cells}.values()))


def _is_plain_cell(cell: Any) -> bool:
    return type(cell) in _SCALARS or is_a(cell, "generic", *_MISSING_MARKS)
