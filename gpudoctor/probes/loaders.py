"""What a PyTorch `DataLoader` reads from, without asking it for a batch."""

from __future__ import annotations

import sys
from dataclasses import dataclass, replace
from typing import Any

from gpudoctor.core.objects import attribute, package_of
from gpudoctor.probes.data import Column, columns
from gpudoctor.probes.torch_objects import is_exactly

_LARGEST_COPY = 64 << 20  # bytes


@dataclass(frozen=True, eq=False)
class Samples:
    dataset: Any  # the one inside any `Subset`
    rows: Any  # the positions that are taken from it, as an array; None for all

    @property
    def tensors(self) -> tuple[Any, ...]:
        """Those of a `TensorDataset`."""
        return tuple(self.dataset.tensors) if is_exactly(self.dataset, "TensorDataset") else ()

    def taken_from(self, whole: list[Column]) -> list[Column]:
        return whole if self.rows is None else [self._taken_from(column) for column in whole]

    def _taken_from(self, column: Column) -> Column:
        if not column.shape or not isinstance(column.value, sys.modules["numpy"].ndarray):
            return replace(column, value=None)
        shape, length = (len(self.rows), *column.shape[1:]), len(column.value)
        can_copy = self.rows.max() < length and column.value.nbytes * len(self.rows) <= _LARGEST_COPY * length
        return replace(column, shape=shape, value=column.value[self.rows] if can_copy else None)


def is_loader(value: object) -> bool:
    return is_exactly(value, "DataLoader")


def samples_of(loader: Any) -> Samples | None:
    """None unless its batches are its samples, stacked."""
    collate = attribute(loader, "collate_fn")
    if attribute(collate, "__name__") != "default_collate" or package_of(collate) != "torch":
        return None
    dataset, rows = loader.dataset, _chosen_by(loader.sampler)
    while is_exactly(dataset, "Subset"):
        chosen = _positions(dataset.indices)
        if chosen is None or rows is ...:
            return None
        dataset, rows = dataset.dataset, chosen if rows is None else chosen[rows]
    is_batched_plainly = is_exactly(loader.batch_sampler, "BatchSampler") and loader.batch_size is not None
    return Samples(dataset, rows) if is_batched_plainly and rows is not ... else None


def _chosen_by(sampler: Any) -> Any:
    """Positions, None for all, or `...` if that is up to the user's code."""
    if is_exactly(sampler, "SequentialSampler", "RandomSampler", "WeightedRandomSampler"):
        return None
    chosen = _positions(sampler.indices) if is_exactly(sampler, "SubsetRandomSampler") else None
    return ... if chosen is None else chosen


def _positions(indices: Any) -> Any:
    arrays = columns(list(indices) if type(indices) is range else indices, "")
    return arrays[0].value if len(arrays) == 1 and arrays[0].dtype.startswith(("int", "uint")) else None
