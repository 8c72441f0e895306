"""The inputs and labels that a model was given, whether as arrays, tables, tensors or a pipeline."""

from __future__ import annotations

import math
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from gpudoctor.core.budget import Budget
from gpudoctor.core.objects import attribute, is_a, package_of
from gpudoctor.parse.phrase import Shape
from gpudoctor.probes import backends, pipeline
from gpudoctor.probes.shapes import shape_of

_MOST_INPUTS = 32  # a longer list of arrays is a list of samples
_CHUNK = 1 << 20  # values looked at in one step, so that no large array is ever copied


@dataclass(frozen=True, eq=False)
class Column:
    """One array of the data, or one component of a pipeline's elements."""

    name: str  # as the user would call it
    shape: Shape | None
    dtype: str
    value: Any  # the array, table or tensor; or the pipeline
    leaf: int | None = None  # which component of the pipeline's flattened elements


@dataclass(frozen=True)
class Values:
    """What a column holds. `lowest` and `highest` leave out NaN."""

    lowest: float
    highest: float
    total: int
    outside: int  # how many lie outside the range that was asked about
    not_finite: int
    complete: bool  # False if the time ran out, or the pipeline could not be read to its end


def columns(value: Any, name: str) -> list[Column]:
    """The arrays in an array, or in a list, tuple or dict of them."""
    if type(value) is dict:
        return [column for key in sorted(value, key=str) for column in columns(value[key], f"{name}[{key!r}]")]
    if _lists_several_inputs(value):
        return [column for index, part in enumerate(value) for column in columns(part, f"{name}[{index}]")]
    owner = backends.owner_of(value)
    # Reading such a tensor whole would copy it into RAM, so it is read in slices.
    if owner and "CPU" not in owner.device_of(value) and math.prod(value.shape) > _CHUNK:
        return [Column(name, tuple(value.shape), owner.dtype_of(value), value)]
    array = value if is_a(value, "DataFrame") else as_array(value)
    return [] if array is None else [Column(name, tuple(array.shape), _common_dtype(array), array)]


def inputs_and_labels(x: Any, y: Any, x_name: str = "x", y_name: str = "y") -> tuple[list[Column], list[Column]]:
    """The columns of `fit(x, y)`. Both are empty for a generator, which only the user's code can read."""
    if not pipeline.is_dataset(x):
        return columns(x, x_name), columns(y, y_name)
    spec = x.element_spec
    parts = spec if type(spec) is tuple else (spec,)
    components = [
        Column(x_name, shape_of(leaf), getattr(attribute(leaf, "dtype"), "name", "object"), x, index)
        for index, leaf in enumerate(pipeline.leaves(spec))
    ]
    inputs, labels = (len(list(pipeline.leaves(part))) for part in (parts[:1], parts[1:2]))
    return components[:inputs], components[inputs : inputs + labels]


def as_array(value: Any) -> Any:
    """A NumPy array of the value, without a copy wherever the value is one underneath. None if it is no data."""
    if owner := backends.owner_of(value):
        return _numpy().asarray(owner.as_numpy(value))
    if is_a(value, "ndarray") or (is_a(value, "Series", "Index") and package_of(type(value)) == "pandas"):
        return _numpy().asarray(value)
    if type(value) in (list, tuple) and value and _is_plain(value):
        try:
            return _numpy().asarray(value)
        except ValueError:  # ragged
            return None
    return None


def values_of(column: Column, budget: Budget, within: tuple[float, float] = (-math.inf, math.inf)) -> Values | None:
    """Scan a numeric column, counting the values outside [low, high). None if none of it can be read."""
    numpy = _numpy()
    lowest, highest, total, outside, not_finite = math.inf, -math.inf, 0, 0, 0
    reader = Chunks(column, budget)
    for chunk in reader:
        if chunk.dtype.kind not in "biuf":
            return None
        finite = chunk[numpy.isfinite(chunk)] if chunk.dtype.kind == "f" else chunk
        total += chunk.size
        not_finite += chunk.size - finite.size
        if finite.size:
            lowest, highest = min(lowest, finite.min().item()), max(highest, finite.max().item())
            outside += int(numpy.count_nonzero((finite < within[0]) | (finite >= within[1])))
    return Values(lowest, highest, total, outside, not_finite, reader.complete) if total else None


class Chunks:
    """A column's values as a series of small arrays. Afterwards, `complete` says whether that was all of them."""

    def __init__(self, column: Column, budget: Budget) -> None:
        self._column, self._budget = column, budget
        self.complete = False

    def __iter__(self) -> Iterator[Any]:
        column, numpy = self._column, _numpy()
        if column.leaf is not None:
            elements = pipeline.elements(column.value, self._budget)
            for element in elements:
                yield numpy.asarray(list(pipeline.leaves(element))[column.leaf])
            self.complete = elements.complete
            return
        rows = column.value.iloc if is_a(column.value, "DataFrame") else column.value
        rows = numpy.atleast_1d(rows) if is_a(rows, "ndarray") else rows
        length, *row_shape = (size or 0 for size in column.shape or (1,))
        step = max(1, _CHUNK // max(1, math.prod(row_shape)))
        for start in range(0, length, step):
            if start and self._budget.spent:
                return
            part = rows[start : start + step]
            part = as_array(part) if backends.is_tensor(part) else part
            yield numpy.asarray(part, dtype=column.dtype if column.dtype[0] in "fiub" else None)
        self.complete = True


def _lists_several_inputs(value: Any) -> bool:
    if type(value) not in (list, tuple) or not 0 < len(value) <= _MOST_INPUTS:
        return False
    return all(shape_of(item) or type(item) is dict for item in value)


def _common_dtype(array: Any) -> str:
    """The name of an array's dtype, or of the one that can hold all of a table's columns."""
    dtypes = list(dict.fromkeys(array.dtypes)) if is_a(array, "DataFrame") else [array.dtype]
    return str(_numpy().result_type(*map(_in_numpy, dtypes)).name) if dtypes else "float64"


def _in_numpy(dtype: Any) -> Any:
    """NumPy's dtype for one of pandas' too. Dates, categories and the like count as objects."""
    is_plain = is_a(dtype, "dtype") and dtype.kind in "biufcSU"
    return getattr(dtype, "numpy_dtype", dtype if is_plain else object)


def _is_plain(value: Any) -> bool:
    if type(value) in (list, tuple):
        return all(map(_is_plain, value))
    return type(value) in (int, float, bool, str, bytes) or is_a(value, "generic", "ndarray")


def _numpy() -> Any:
    return sys.modules["numpy"]  # whoever has data has imported it
