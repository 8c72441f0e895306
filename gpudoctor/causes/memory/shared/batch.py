"""A batch that is too large: where its size is set, what size would fit, and what must change with it."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from gpudoctor.causes.memory.shared.estimate import activations_in, estimate_of, power_of_two_under
from gpudoctor.causes.memory.shared.step_counts import BATCHERS, Counts
from gpudoctor.core.objects import attribute, is_a
from gpudoctor.probes.allocator import Allocation
from gpudoctor.probes.counts import batch_size_of
from gpudoctor.probes.data import inputs_and_labels
from gpudoctor.probes.layers import all_layers
from gpudoctor.scene.keras_call import DEFAULT_BATCH_SIZE, STEP_COUNTS, KerasCall, call_at, calls_to_make
from gpudoctor.source.changes import Change, Replace
from gpudoctor.source.site import Site, site_of

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

_BATCH_NAME = re.compile(r"(?:^|[\W_])(?:bs|(?:mini_?)?batch(?:_?size|_sz)?)(?:$|[\W_])", re.I)
_BATCH_POSITIONS = {**dict.fromkeys(BATCHERS, 0), "flow": 2, "make_csv_dataset": 1}
_BATCHING_READERS = re.compile(r"\w+_dataset_from_directory|flow(?:_from_\w+)?")
_SERIES_READERS = {"timeseries_dataset_from_array": 128, "TimeseriesGenerator": 128}
_INFERENCE_FACTOR = 2  # without gradients, about this many times as many examples fit
_SHARE_OF_THE_GAIN = 0.6  # XLA saves more in training than in inference
_REACH_OF_A_TRIAL = 8  # times the estimate, either way


@dataclass(frozen=True)
class Batch:
    size: int
    site: Site  # where the size is set, or else the call that leaves it at its default
    is_default: bool = False
    name: str = "batch_size"
    is_pipeline: bool = False  # the site is a pipeline, whose batches are to be cut smaller
    is_for_validation: bool = False
    factor: int = 1  # the site is multiplied by this, as by the number of replicas

    def change_to(self, size: int) -> Change:
        if self.is_pipeline:
            return self.site.replace(f"{self.site.operand}.rebatch({size})")
        if self.is_default:
            return self.site.set_argument("batch_size", str(size))
        return self.site.replace(str(max(1, size // self.factor)))


def find_batch(scene: Scene, rows: int | None) -> Batch | None:
    """The batch size that best accounts for a tensor with this many rows. Validation may have its own."""
    return min(
        batches_in_use(scene), key=lambda batch: (batch.size != rows, (rows or 0) % batch.size != 0), default=None
    )


def batches_in_use(scene: Scene) -> list[Batch]:
    """Each size that goes into the failed code, the likeliest first."""
    code, call = scene.code, scene.call
    if call is None:
        return _sizes_upstream(scene, site_of(code.unfinished[0]) if code.unfinished else None)
    found = [_apart_from_finished_training(scene, call, batch) for batch in _sizes_for(scene, call)]
    return found + [
        batch
        for batch in _validation_sizes(scene, call)
        if all(batch.site != other_batch.site for other_batch in found)
    ]


def size_that_fits(scene: Scene, allocation: Allocation, limit: int | None, batch: int) -> int | None:
    """A power of two below the batch. None if not even one example fits."""
    estimate = estimate_of(scene, allocation, limit, batch, scene.is_training)
    return power_of_two_under(estimate.most_rows) if estimate.has_room_for_one else None


def same_work(scene: Scene, batch: Batch, size: int) -> list[Change | None]:
    """The new size, with all that counts batches scaled to cover the same examples."""
    return SameWork(scene, batch).changes(size)


class SameWork:
    """The changes that make a batch smaller and leave the rest meaning what it did."""

    def __init__(self, scene: Scene, batch: Batch) -> None:
        self.scene, self.batch = scene, batch
        self.trains = scene.is_training and not batch.is_for_validation
        self._counts = Counts(scene, batch.site)

    def changes(self, size: int) -> list[Change | None]:
        changes = self._own_changes(size, self._all_counts)
        if self.trains:
            changes += self._counts.slowed_schedules(self.batch.size / size)
        most = power_of_two_under(size * self._gain_without_gradients)
        for other in self._others:
            if other.batch.size > most:
                changes += other._own_changes(other.divisor_near(most), other._data_counts)
        return changes

    def doubts(self, size: int) -> list[str]:
        """What cannot be kept as it was."""
        doubts = []
        if any(attribute(layer, "stateful") is True for layer in all_layers(*self.scene.models) if is_a(layer, "RNN")):
            doubts.append("a stateful layer carries each row over to the next batch, so the rows need another order")
        if self.batch.size % size and not self.trains and self._has_fixed_counts:
            doubts.append(f"the steps no longer come to the same examples, as {size} does not divide {self.batch.size}")
        return doubts

    def size_under(self, most: float) -> int:
        """A power of two, unless a count of steps must come out even."""
        size = max(power_of_two_under(most / self.batch.factor), 1) * self.batch.factor
        return self.divisor_near(size, most) if self._has_fixed_counts else size

    def divisor_near(self, size: int, most: float = 0) -> int:
        """The size itself, if it or nothing near it divides the old one."""
        near = range(int(max(size, most)), size // 3, -1)
        exact = (other for other in near if self.batch.size % other == 0 and other % self.batch.factor == 0)
        return size if self.batch.size % size == 0 else next(exact, size)

    def sizes_around(self, size: int) -> list[int]:
        """Powers of two and the numbers half way between them, or else the old size's divisors."""
        reach = range(max(1, size // _REACH_OF_A_TRIAL), min(size * _REACH_OF_A_TRIAL + 1, self.batch.size))
        rungs = {start << power for start in (1, 3) for power in range(reach.stop.bit_length())}
        sizes = {rung * self.batch.factor for rung in rungs if rung * self.batch.factor in reach}
        if self._has_fixed_counts:
            sizes = {other for other in map(self.divisor_near, sizes) if self.batch.size % other == 0}
        return sorted({size, *sizes})

    def _own_changes(self, size: int, counts: list[Site]) -> list[Change | None]:
        change = self.batch.change_to(size)
        if isinstance(change, Replace) and any(map(self._counts.follows, counts)):
            change = replace(change, at_the_use=None)  # there the counts would no longer follow it
        return [change, *self._counts.scaled(counts, self.batch.size / size)]

    @cached_property
    def _has_fixed_counts(self) -> bool:
        return bool(
            self._counts.scaled(self._all_counts, 2) or (self.trains and list(self._counts.slowed_schedules(2)))
        )

    @cached_property
    def _all_counts(self) -> list[Site]:
        schedules = self._counts.in_schedules() if self.trains else ()
        return [*self._data_counts, *self._counts.in_loops(), *schedules]

    @cached_property
    def _data_counts(self) -> list[Site]:
        counts = list(self._counts.in_pipelines())
        for call in _keras_calls(self.scene):
            for name, data in STEP_COUNTS.items():
                steps = call.site_of(name)
                is_given = call is not self.scene.call or call.arguments.get(name) is not None
                if steps and is_given and self._batches(call, data):
                    counts.append(steps)
        return counts

    def _batches(self, call: KerasCall, data: str) -> bool:
        """Whether this batch size cuts that argument of the call."""
        own = call.site_of("validation_batch_size") if data == "validation_data" else None
        given, source = own or call.site_of("batch_size"), call.site_of(data)
        value = call.arguments.get(data)
        is_in_memory = type(value) in (tuple, list) or _is_in_memory(value)
        if source and not is_in_memory and self._counts.feeds(source):
            return True
        is_cut_by_keras = is_in_memory or value is None
        return is_cut_by_keras and (self._counts.feeds(given) if given else self.batch.site == call.site)

    @cached_property
    def _others(self) -> list[SameWork]:
        """Validation, and a later `predict` or `evaluate`, with a size of their own would only fail next."""
        scene, call = self.scene, self.scene.call
        if call is None:
            return []
        later = (
            keras_call
            for keras_call in calls_to_make(scene.code)
            if keras_call.receiver_text == call.receiver_text and not keras_call.trains
        )
        found = [*_validation_sizes(scene, call)[:1]]
        found += [
            batch for keras_call in later if keras_call.site != call.site for batch in _sizes_for(scene, keras_call)[:1]
        ]
        by_site = {batch.site: batch for batch in found if not self._counts.follows(batch.site) or batch.is_default}
        by_site.pop(self.batch.site, None)
        return [SameWork(scene, replace(batch, is_for_validation=True)) for batch in by_site.values()]

    @cached_property
    def _gain_without_gradients(self) -> float:
        if not (self.trains and self._others):
            return 1
        training, inference = (activations_in(self.scene, trains).total for trains in (True, False))
        return max(1, _SHARE_OF_THE_GAIN * training / inference) if inference else _INFERENCE_FACTOR


def _keras_calls(scene: Scene) -> Iterator[KerasCall]:
    """All in the notebook: after Restart and Run All, those that have finished get the new size too."""
    code, failed = scene.code, scene.call
    yield from filter(None, [failed])
    for site in (site for method in ("fit", "evaluate", "predict") for site in code.calls_anywhere(method)):
        if not (failed and site == failed.site) and code.history.latest_run(site.statement.cell) is site.statement.cell:
            yield call_at(code, site, code.value(site.receiver))


def _apart_from_finished_training(scene: Scene, call: KerasCall, batch: Batch) -> Batch:
    """A size that has served an earlier `fit`, as of a frozen backbone, stays as it is for that one."""
    counts = Counts(scene, batch.site)
    finished = (
        keras_call
        for keras_call in _keras_calls(scene)
        if keras_call.trains and keras_call is not call and _has_finished(keras_call.site)
    )
    sites = (
        site
        for keras_call in finished
        if is_a(keras_call.model, "Model")
        for site in (keras_call.site_of("batch_size"), keras_call.site_of("x"))
    )
    if batch.is_pipeline or not any(site and counts.feeds(site) for site in sites):
        return batch
    if given := call.site_of("batch_size"):
        return Batch(batch.size, given, name=batch.name)
    return next((replace(other_batch, name=batch.name) for other_batch in _pipelines_own_size(call, "x")), batch)


def _has_finished(site: Site | None) -> bool:
    return site is not None and site.statement.status == "done" and not site.statement.is_definition


def _sizes_for(scene: Scene, call: KerasCall) -> list[Batch]:
    given, size = call.site_of("batch_size"), call.arguments.get("batch_size")
    if call.site and call.position("batch_size") is not None and (_is_in_memory(call.x) or (call.x is None and size)):
        if given is None and size:  # it came in `**options`
            return _sizes_upstream(scene, call.site.keywords.get(None))
        return [_set_at(scene, given, size) if given and size else Batch(DEFAULT_BATCH_SIZE, call.site, True)]
    return _sizes_of_data(scene, call, "x")


def _validation_sizes(scene: Scene, call: KerasCall) -> list[Batch]:
    given, size = call.site_of("validation_batch_size"), call.arguments.get("validation_batch_size")
    if given and size:
        return [replace(_set_at(scene, given, size), name="validation_batch_size", is_for_validation=True)]
    if type(call.arguments.get("validation_data")) in (tuple, list):
        return []
    return [replace(batch, is_for_validation=True) for batch in _sizes_of_data(scene, call, "validation_data")]


def _sizes_of_data(scene: Scene, call: KerasCall, name: str) -> list[Batch]:
    """A pipeline knows its own size, which tells the right `batch` from one that makes windows."""
    written, own = _sizes_upstream(scene, call.site_of(name)), _pipelines_own_size(call, name)
    return ([batch for batch in written if batch.size == own[0].size] or own) if own else written


def _pipelines_own_size(call: KerasCall, name: str) -> list[Batch]:
    site, data = call.site_of(name), call.arguments.get(name)
    size = batch_size_of(data) if is_a(data, "DatasetV2") else None
    return [Batch(int(size), site, is_pipeline=True)] if site and size else []


def _sizes_upstream(scene: Scene, start: Site | None) -> list[Batch]:
    found, strides = [], []
    for site in scene.code.upstream(start) if start else ():
        given = site.argument("batch_size", _BATCH_POSITIONS.get(site.callee)) or site.entries.get("batch_size")
        if given is None and isinstance(site.node, ast.Name | ast.Attribute | ast.Subscript):
            given = site if _BATCH_NAME.search(site.text) else None
        if given and (size := _number(scene, given)):
            found.append(_set_at(scene, given, size))
        elif not given and (_BATCHING_READERS.fullmatch(site.callee) or site.callee in _SERIES_READERS):
            found.append(Batch(_SERIES_READERS.get(site.callee, DEFAULT_BATCH_SIZE), site, is_default=True))
        elif site.callee == "range" and len(site.positional) == 3:
            strides += _slice_length(scene, site.positional[2])
    return found or strides


def _slice_length(scene: Scene, stride: Site) -> list[Batch]:
    """`n` in `for at in range(0, len(x), n): yield x[at : at + n]`, whatever its name."""
    slices = (part for part in site_of(stride.statement).walk(ast.Slice))
    ends_slices = stride.name and any(name.name == stride.name for site in slices for name in site.walk(ast.Name))
    size = _number(scene, stride) if ends_slices else None
    return [_set_at(scene, stride, size)] if size and size > 1 else []


def _is_in_memory(x: Any) -> bool:
    return not is_a(x, "DatasetV2") and bool(inputs_and_labels(x, None)[0])


def _number(scene: Scene, site: Site) -> int | None:
    value = scene.code.value(site, None)
    value = scene.code.value(scene.code.origin(site)) if value is None else value
    return int(value) if (type(value) is int or is_a(value, "integer")) and value > 0 else None


def _set_at(scene: Scene, given: Site, size: int) -> Batch:
    origin = scene.code.origin(given)
    name = origin.setter[0] if origin.setter else origin.target.text if origin.target else "batch_size"
    if isinstance(origin.node, ast.BinOp) and isinstance(origin.node.op, ast.Mult):
        left, right = origin.at(origin.node.left), origin.at(origin.node.right)
        for each, replicas in ((left, right), (right, left)):
            if "replica" in replicas.text.lower() and (own := _number(scene, each)) and size % own == 0:
                inner = _set_at(scene, each, own)
                return Batch(int(size), inner.site, name=name if origin.target else inner.name, factor=size // own)
    return Batch(int(size), origin, name=name)
