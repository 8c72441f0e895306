"""Where NaN and infinity are: in which array or column of the data, and in which weights."""

from __future__ import annotations

import math
import sys
from dataclasses import dataclass
from typing import Any

from gpudoctor.core.budget import Budget
from gpudoctor.core.objects import attribute, is_a
from gpudoctor.core.wording import count, listing
from gpudoctor.probes import backends, pipeline
from gpudoctor.probes.data import Chunks, Column, columns, inputs_and_labels
from gpudoctor.probes.layers import all_layers, name_of, own_weights
from gpudoctor.probes.loaders import is_loader, samples_of
from gpudoctor.probes.variables import values_in

NAN_AS_INT = (-(2**31), -(2**63))  # what a cast makes of it
_WIDEST_TABLE = 2000
_LARGEST_COPY = 1 << 20  # values; a larger weight is summed up where it lies


@dataclass(frozen=True)
class NonFinite:
    name: str  # of the array, table or pipeline
    column: Any  # a table's label or a matrix's position; None for any other array
    nans: int
    infinities: int
    total: int  # the values that were read
    first_row: int | None  # None in a pipeline, whose order may vary
    complete: bool = True

    @property
    def is_all(self) -> bool:
        return self.nans + self.infinities == self.total

    def __str__(self) -> str:
        """A clause, such as "column `Age` of `X` holds 3 NaN among 90 values"."""
        place = f"`{self.name}`" if self.column is None else f"column `{self.column}` of `{self.name}`"
        held = [f"{self.nans} NaN"] if self.nans else []
        if self.infinities:
            held.append(count(self.infinities, "infinity", "infinities"))
        return f"{place} holds {listing(held)} among {'' if self.complete else 'the first '}{self.total} values"


def non_finite_in(value: Any, name: str, budget: Budget) -> list[NonFinite]:
    """For an array, table, tensor, pipeline, or list or dict of arrays. A table gives an entry for each bad column."""
    if is_a(value, "DataFrame"):
        parts = _float_columns(value, name)
    else:
        parts = [(None, column) for column in _columns_in(value, name)]
    return [bad for label, column in parts if column.dtype.startswith("float") for bad in _scan(column, label, budget)]


def _float_columns(table: Any, name: str) -> list[tuple[Any, Column]]:
    """Each with its label."""
    floats = [(label, table.iloc[:, at]) for at, label in enumerate(table.columns) if table.dtypes.iloc[at].kind == "f"]
    return [(label, column) for label, series in floats for column in columns(series, name)]


def _columns_in(value: Any, name: str) -> list[Column]:
    if pipeline.is_dataset(value):
        inputs, labels = inputs_and_labels(value, None, name)
        return inputs + labels
    if is_loader(value) and (samples := samples_of(value)):
        whole = [column for tensor in samples.tensors for column in columns(tensor, name)]
        return [column for column in samples.taken_from(whole) if column.value is not None]
    return columns(value, name)


def broken_layers(model: Any, budget: Budget) -> list[str]:
    """The names of the layers whose weights hold NaN or infinity."""
    return [name_of(layer) for layer in [model, *all_layers(model)] if not budget.spent and _has_broken_weights(layer)]


def _has_broken_weights(layer: Any) -> bool:
    """A weight that is not trained may be a mask of infinities."""
    return any(is_broken(weight) for weight in own_weights(layer) if attribute(weight, "trainable"))


def is_broken(variable: Any) -> bool:
    backend = backends.active()
    held = backend.stored(variable)
    if held is None:  # it has no value yet
        return False
    values = backend.extremes(held) if math.prod(held.shape) > _LARGEST_COPY else values_in(variable)
    return bool(values.dtype.kind == "f" and not sys.modules["numpy"].isfinite(values).all())


def _scan(column: Column, label: Any, budget: Budget) -> list[NonFinite]:
    """Count the bad values in each column of a matrix, or in any other array as a whole."""
    numpy, shape = sys.modules["numpy"], column.shape or ()
    width = (shape[1] or 0) if len(shape) == 2 else 0
    by_column = 1 < width <= _WIDEST_TABLE
    nans, infinities, first = (numpy.full(width if by_column else 1, start) for start in (0, 0, -1))
    rows = values = 0
    chunks = Chunks(column, budget)
    for chunk in map(numpy.atleast_1d, chunks):
        bad = ~numpy.isfinite(chunk)
        if bad.any():
            grouped = (len(chunk), len(nans), -1)
            bad, missing = bad.reshape(grouped), numpy.isnan(chunk).reshape(grouped).sum((0, 2))
            nans, infinities = nans + missing, infinities + bad.sum((0, 2)) - missing
            first = numpy.where((first < 0) & bad.any((0, 2)), rows + bad.any(2).argmax(0), first)
        rows, values = rows + len(chunk), values + chunk.size // len(nans)
    return [
        NonFinite(
            column.name,
            int(at) if by_column else label,
            int(nans[at]),
            int(infinities[at]),
            values,
            int(first[at]) if column.leaf is None else None,
            chunks.complete,
        )
        for at in numpy.flatnonzero(nans + infinities)
    ]
