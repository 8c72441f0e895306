"""How many elements leave each stage of a pipeline, and which stage leaves too few."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

from gpudoctor.core.budget import Budget
from gpudoctor.core.wording import count
from gpudoctor.probes import pipeline
from gpudoctor.probes.pipeline import Stage

_INFINITE = -1  # tf.data.INFINITE_CARDINALITY
_BATCHERS = ("batch", "padded_batch", "ragged_batch")
_KEEP_THE_COUNT = ("map", "cache", "prefetch", "shuffle", "with_options")


@dataclass(frozen=True, eq=False)
class Shortage:
    """The stage from which on a pipeline is too short."""

    stage: Stage
    total: int  # how many elements the whole pipeline has
    received: float | None  # how many enter the stage; None for a source, or if they cannot be counted
    left: int  # how many leave it

    def __str__(self) -> str:
        """A clause, such as "`skip(64)` leaves none of its 10 batches"."""
        stage, sources = self.stage, pipeline.inputs_of(self.stage.dataset)
        amounts = [stage.parameters[name] for name in ("count", "batch_size", "size") if name in stage.parameters]
        step = f"`{stage.kind}({amounts[0]})`" if amounts else f"`{stage.kind}`"
        if not sources:
            return f"{step} has {counted(self.left, stage.dataset) if self.left else 'no rows'}"
        if self.received is None or math.isinf(self.received):
            return f"{step} leaves {counted(self.left, stage.dataset) if self.left else 'nothing'}"
        received = counted(int(self.received), sources[0])
        if _drops(stage) and not self.left:
            return f"{step} with `drop_remainder=True` drops all {received}"
        return f"{step} leaves {self.left or 'none'} of its {received}"


def shortage_in(dataset: Any, budget: Budget, needed: int = 1) -> Shortage | None:
    """None if the pipeline has `needed` elements, or if that cannot be told without running the user's Python."""
    total = count_of(dataset, budget, enough=needed)
    if total is None or total >= needed:
        return None
    left = total
    while True:
        sources = pipeline.inputs_of(dataset)
        stage = pipeline.stage_of(dataset)
        got_nothing = not left and _loses_nothing(stage)
        counts = [(0 if got_nothing else count_of(source, budget), source) for source in sources]
        known = [(received, source) for received, source in counts if received is not None]
        short = [(received, source) for received, source in known if _is_short(received, left, stage, needed)]
        if not short:
            return Shortage(stage, int(total), counts[0][0] if counts else None, int(left))
        if stage.kind in _BATCHERS:
            needed *= stage.parameters.get("batch_size", 1)
        left, dataset = min(short, key=lambda pair: pair[0])


def count_of(dataset: Any, budget: Budget, enough: float = math.inf) -> float | None:
    """The number of elements, which may be infinite, or None if it cannot be had. Counting stops at `enough`."""
    known = int(dataset.cardinality())
    if known >= _INFINITE:
        return math.inf if known == _INFINITE else known
    stage = pipeline.stage_of(dataset)
    if stage.kind in _KEEP_THE_COUNT:  # so a `map` that calls Python is no obstacle
        return count_of(pipeline.inputs_of(dataset)[0], budget, enough)
    elements = pipeline.elements(dataset, budget)
    for _ in elements:
        if elements.count >= enough:
            return elements.count
    repeats = any(stage.kind == "repeat" for stage in pipeline.stages(dataset))  # which the copy leaves out
    if elements.complete and not repeats:
        return elements.count
    return 0 if _starved(dataset, budget) else None


def batch_size_of(dataset: Any) -> int | None:
    """How many examples make one element; None unless the pipeline is batched."""
    last = next((stage for stage in reversed(pipeline.stages(dataset)) if stage.kind in (*_BATCHERS, "unbatch")), None)
    return last.parameters.get("batch_size") if last else None


def counted(number: int, dataset: Any) -> str:
    return count(number, "batch", "batches") if batch_size_of(dataset) else count(number, "element")


def _drops(stage: Stage) -> bool:
    return bool(stage.parameters.get("drop_remainder"))


def _loses_nothing(stage: Stage) -> bool:
    return stage.kind in _KEEP_THE_COUNT or (stage.kind in _BATCHERS and not _drops(stage))


def _starved(dataset: Any, budget: Budget) -> bool:
    sources = pipeline.inputs_of(dataset)
    return bool(sources) and not budget.spent and all(count_of(source, budget, enough=1) == 0 for source in sources)


def _is_short(received: float, left: float, stage: Stage, needed: int) -> bool:
    """Whether the stage's input was too short already."""
    if not left:
        return not received
    size = stage.parameters.get("batch_size", 1) if stage.kind in _BATCHERS else 1
    return bool(received <= (needed - 1) * size and received < (left + 1) * size)
