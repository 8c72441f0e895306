"""Make a pipeline show its steady pace at once, and time its stages.

A `shuffle` does its work in bursts, and a `cache` pays only after a whole pass. Neither can be timed in a second.
"""

from __future__ import annotations

import math
import time
from dataclasses import dataclass, replace
from typing import Any

from gpudoctor.core.objects import is_a, loaded_tensorflow
from gpudoctor.probes.pipeline import Stage, inputs_of, is_dataset, stage_of, stages
from gpudoctor.speed.meter.ledger import DATA, MEMORY, Cost, Ledger, was_waiting
from gpudoctor.trial.twins import made_again

WORKING = frozenset({"map", "flat_map", "interleave", "filter"})
_ONLY_PASS_ON = frozenset({"shuffle", "cache", "prefetch", "repeat", "take", "skip", "assert_cardinality"})
_FILL_SECONDS, _STAGE_SECONDS = 0.5, 0.25
_MOST_TIMED_STAGES = 5
_ALL = 2**40
_ENDLESS_REPEATS = 100_000
_TENSOR_OVERHEAD = 100  # bytes


@dataclass(frozen=True)
class StageTime:
    stage: Stage
    seconds: float  # for each element of the whole pipeline
    is_waiting: bool  # it leaves the processor idle, as reading from a mounted drive does


class Steady:
    """Copies without their shuffles, in which each cache holds its first elements and gives them over and over."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._caches: dict[int, tuple[Any, Any]] = {}  # each cache, so that its id stays, and its stand-in
        self._batches: int | None = None  # in the pipeline that is being copied
        self.has_pretended = False  # a cache gives other elements than the real one would

    def of(self, dataset: Any, fills: bool = True) -> Any:
        """The cost of filling each cache is booked once. Without `fills`, the caches are left out."""
        try:
            self._batches = length_of(dataset)
            return self._copy(dataset, fills, 1)
        except Exception:  # a stage that cannot be copied
            return dataset

    def _copy(self, dataset: Any, fills: bool, in_a_batch: float) -> Any:
        own, stage = vars(dataset), stage_of(dataset)
        if fills and id(dataset) in self._caches:
            return self._caches[id(dataset)][1]
        inputs = [own["_impl"]] if is_dataset(own.get("_impl")) else inputs_of(dataset)
        sources = [self._copy(source, fills, in_a_batch * takes(stage)) for source in inputs]
        if stage.kind == "cache" and fills:
            self._caches[id(dataset)] = dataset, self._filled(sources[0], in_a_batch, stage)
            return self._caches[id(dataset)][1]
        if stage.kind in ("shuffle", "cache"):
            return sources[0]
        if all(source is was for source, was in zip(sources, inputs, strict=True)):
            return dataset
        return _on_other_input(stage, sources)

    def _filled(self, source: Any, in_a_batch: float, stage: Stage) -> Any:
        limit, length = _Limit(_FILL_SECONDS), length_of(source)
        sample = limit.on(source).cache()
        seconds, is_in_time = limit.drain(sample)
        count = _count(sample)
        is_whole = is_in_time if length is None else count == length
        made = count + (not is_whole)  # the one that came too late
        if count < 2 and not is_whole:
            sample = source.take(2).cache()
            seconds, count, made = limit.drain(sample)[0], 2, 2
        size = 0 if stage.parameters.get("filename") or not count else _bytes_in(next(iter(sample)))
        each = Cost.of(DATA, seconds / max(made, 1)) + Cost.of(MEMORY, size)
        length = count if is_whole else length or (self._batches and math.ceil(self._batches * in_a_batch))
        self.has_pretended |= not is_whole
        if length is not None:
            self._ledger.left_out += each * length
            return sample if is_whole else sample.repeat().take(length).apply(_with_length(length))
        self._ledger.left_out += (each * in_a_batch).for_unknown_passes(1)
        return sample.repeat(_ENDLESS_REPEATS)


def _with_length(length: int) -> Any:
    return loaded_tensorflow().data.experimental.assert_cardinality(length)


def length_of(dataset: Any) -> int | None:
    length = int(dataset.cardinality())
    return length if length >= 0 else None


def takes(stage: Stage) -> float:
    """How many elements go into one of the stage's."""
    if stage.kind == "unbatch":
        return 1 / math.prod(map(takes, stages(stage.dataset)[:-1]))
    return int(stage.parameters.get("batch_size", 1)) if stage.kind in ("batch", "padded_batch") else 1


def time_stages(dataset: Any, steady: Steady) -> list[StageTime]:
    """Each stage that runs a function, alone, on a cached sample of what the one before it gives."""
    chain = main_line(dataset)
    timed: list[StageTime] = []
    current = steady.of(chain[0].dataset, fills=False)
    for position, stage in enumerate(chain[1:], 1):
        if stage.kind == "cache":  # what lies before it is paid for only once
            timed = [replace(each, seconds=0.0) for each in timed]
        if "_impl" in vars(stage.dataset):  # a reader of files
            current = steady.of(stage.dataset, fills=False)
            continue
        if stage.kind in _ONLY_PASS_ON or len(timed) == _MOST_TIMED_STAGES:
            continue
        current = _on_other_input(stage, [current])
        if stage.kind in WORKING:
            limit, busy = _Limit(_STAGE_SECONDS), time.process_time()
            sample = limit.on(current).cache()
            seconds, is_in_time = limit.drain(sample)
            busy, count = time.process_time() - busy, _count(sample)
            in_a_batch = math.prod(map(takes, chain[position + 1 :]))
            each = seconds / max(count + (not is_in_time), 1)
            timed.append(StageTime(stage, each * in_a_batch, was_waiting(seconds, busy)))
            if not count:
                break
            current = sample.repeat(_ENDLESS_REPEATS)
    return timed


def _on_other_input(stage: Stage, sources: list[Any]) -> Any:
    own = vars(stage.dataset)
    if stage.kind == "interleave" and "_num_parallel_calls" in own:
        options = [own[f"_{name}"] for name in ("cycle_length", "block_length", "num_parallel_calls")]
        return sources[0].interleave(stage.function, *options)
    return made_again(stage, sources)


def main_line(dataset: Any) -> list[Stage]:
    """The stages from the source, or from the last one that joins several, to the end."""
    chain = [stage_of(dataset)]
    while len(sources := inputs_of(chain[0].dataset)) == 1:
        chain.insert(0, stage_of(sources[0]))
    return chain


class _Limit:
    """Python cannot interrupt a pipeline, so it must end by itself."""

    def __init__(self, seconds: float) -> None:
        self._seconds, self._tf = seconds, loaded_tensorflow()
        self._deadline = self._tf.Variable(0.0, dtype="float64", trainable=False)

    def on(self, dataset: Any) -> Any:
        tf, deadline = self._tf, self._deadline
        return dataset.take_while(tf.autograph.experimental.do_not_convert(lambda *_: tf.timestamp() < deadline))

    def drain(self, dataset: Any) -> tuple[float, bool]:
        """The seconds that a pass takes once it is set up, and whether it ended by itself."""
        elements, began = iter(dataset.skip(_ALL)), time.time()
        self._deadline.assign(began + self._seconds)
        next(elements, None)
        seconds = time.time() - began
        return seconds, seconds < self._seconds


def _count(dataset: Any) -> int:
    tf = loaded_tensorflow()
    return int(dataset.reduce(0, tf.autograph.experimental.do_not_convert(lambda count, _: count + 1)))


def _bytes_in(element: Any) -> int:
    tensors = loaded_tensorflow().nest.flatten(element, expand_composites=True)
    return sum(_TENSOR_OVERHEAD + bytes_of(tensor.numpy()) for tensor in tensors)


def bytes_of(value: Any) -> int:
    if is_a(value, "ndarray", "generic"):
        return sum(map(bytes_of, value.flat)) if value.dtype.hasobject else int(value.nbytes)
    if is_a(value, "_EagerTensorBase"):
        return bytes_of(value.numpy())
    if is_a(value, "DataFrame", "Series"):
        return bytes_of(value.to_numpy())
    if isinstance(value, tuple | list | dict):
        return sum(map(bytes_of, value.values() if isinstance(value, dict) else value))
    if type(value).__module__.startswith("PIL."):
        return int(4 * value.width * value.height)
    return len(value) if isinstance(value, bytes | str) else 8
