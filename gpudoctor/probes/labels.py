"""What a column of labels holds: which classes, and in which encoding."""

from __future__ import annotations

import sys
from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any

from gpudoctor.core.budget import Budget
from gpudoctor.probes import pipeline
from gpudoctor.probes.data import Chunks, Column

_MOST_CLASSES = 200_000
_KEEP_ELEMENTS = ("batch", "unbatch", "shuffle", "cache", "prefetch", "repeat", "with_options", "take", "skip")


@dataclass
class Labels:
    counts: Counter[int] = field(default_factory=Counter)  # of each whole number
    total: int = 0
    fractions: int = 0
    not_finite: int = 0
    one_hot: bool = True  # along the last axis, each row sums to 1
    complete: bool = False

    @property
    def classes(self) -> list[int]:
        return sorted(self.counts)

    @property
    def are_ids(self) -> bool:
        return bool(self.counts) and not self.fractions and not self.not_finite

    @property
    def are_binary(self) -> bool:
        return self.are_ids and set(self.counts) <= {0, 1}

    def outside(self, units: int) -> int:
        return sum(count for label, count in self.counts.items() if not 0 <= label < units)


def read_labels(column: Column, budget: Budget) -> Labels | None:
    """None if they cannot be read without running the user's code, or are not numbers."""
    if column.value is None:
        return None
    numpy, labels = sys.modules["numpy"], Labels()
    reader = Chunks(_at_source(column), budget)
    for chunk in reader:
        if chunk.dtype.kind not in "biuf":
            return None
        finite = chunk[numpy.isfinite(chunk)]
        whole = finite[finite % 1 == 0] if chunk.dtype.kind == "f" else finite
        labels.total += chunk.size
        labels.not_finite += chunk.size - finite.size
        labels.fractions += finite.size - whole.size
        labels.one_hot &= bool(chunk.ndim and numpy.allclose(chunk.sum(-1), 1, atol=1e-2))
        values, counts = numpy.unique(whole, return_counts=True)
        labels.counts.update(dict(zip(map(int, values.tolist()), counts.tolist(), strict=True)))
        if len(labels.counts) > _MOST_CLASSES:
            break
    labels.complete = reader.complete
    return labels if labels.total else None


def _at_source(column: Column) -> Column:
    """A pipeline's labels at the earliest stage that has them, which skips decoding and random augmentation."""
    dataset = column.value
    if column.leaf is None or column.leaf != _last_leaf(dataset):
        return column
    while True:
        stage, sources = pipeline.stage_of(dataset), pipeline.inputs_of(dataset)
        if stage.kind == "from_tensor_slices":
            array = list(pipeline.leaves(pipeline.source_arrays(dataset)))[-1]
            return column if array is None else Column(column.name, array.shape, array.dtype.name, array)
        if not sources or not (stage.kind in (*_KEEP_ELEMENTS, "zip") or _passes_labels_on(stage)):
            break
        dataset = sources[-1]
    return replace(column, value=dataset, leaf=_last_leaf(dataset))


def _last_leaf(dataset: Any) -> int:
    return len(list(pipeline.leaves(dataset.element_spec))) - 1


def _passes_labels_on(stage: pipeline.Stage) -> bool:
    """Whether a map function returns its last argument, unchanged, as its last result."""
    if stage.kind != "map" or stage.traced is None:
        return False
    graph = stage.traced.graph
    tensor = graph.outputs[-1]
    while tensor.op.type == "Identity":
        tensor = tensor.op.inputs[0]
    return tensor is graph.inputs[len(graph.inputs) - len(graph.internal_captures) - 1]
