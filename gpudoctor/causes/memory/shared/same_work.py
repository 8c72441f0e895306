"""What must change with the batch size, so that the code covers the same examples as before."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from gpudoctor.causes.memory.shared.batch import Batch, is_in_memory, keras_calls, sizes_for, validation_sizes
from gpudoctor.causes.memory.shared.estimate import activations_in, power_of_two_under
from gpudoctor.causes.memory.shared.step_counts import Counts
from gpudoctor.core.objects import attribute, is_a
from gpudoctor.probes.layers import all_layers
from gpudoctor.scene.keras_call import STEP_COUNTS, KerasCall, calls_to_make
from gpudoctor.source.changes import Change, Replace
from gpudoctor.source.site import Site

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

_INFERENCE_FACTOR = 2  # without gradients, about this many times as many examples fit
_SHARE_OF_THE_GAIN = 0.6  # XLA saves more in training than in inference
_REACH_OF_A_TRIAL = 8  # times the estimate, either way


class SameWork:
    """The changes that make a batch smaller and leave the rest meaning what it did."""

    def __init__(self, scene: Scene, batch: Batch) -> None:
        self.scene, self.batch = scene, batch
        self.trains = scene.is_training and not batch.is_for_validation
        self._counts = Counts(scene, batch.site)

    def changes(self, size: int) -> list[Change | None]:
        """The new size, with all that counts batches scaled to cover the same examples."""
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
        """The largest size up to `most`: a power of two, unless a count of steps must come out even."""
        size = max(power_of_two_under(most / self.batch.factor), 1) * self.batch.factor
        return self.divisor_near(size, most) if self._has_fixed_counts else size

    def divisor_near(self, size: int, most: float = 0) -> int:
        """A divisor of the old size that is near this size, or else this size itself."""
        near = range(int(max(size, most)), size // 3, -1)
        exact = (other for other in near if self.batch.size % other == 0 and other % self.batch.factor == 0)
        return size if self.batch.size % size == 0 else next(exact, size)

    def sizes_around(self, size: int) -> list[int]:
        """The sizes for a trial: powers of two and those half way between, or else the old size's divisors."""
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
        for call in keras_calls(self.scene):
            for name, data in STEP_COUNTS.items():
                steps = call.site_of(name)
                is_given = call is not self.scene.call or call.arguments.get(name) is not None
                if steps and is_given and self._cuts(call, data):
                    counts.append(steps)
        return counts

    def _cuts(self, call: KerasCall, data: str) -> bool:
        """Whether this batch size cuts that argument of the call."""
        source, value = call.site_of(data), call.arguments.get(data)
        is_arrays = type(value) in (tuple, list) or is_in_memory(value)
        if source and not is_arrays and self._counts.goes_into(source):
            return True
        is_cut_by_keras = is_arrays or value is None
        if not is_cut_by_keras:
            return False
        own_size = call.site_of("validation_batch_size") if data == "validation_data" else None
        size = own_size or call.site_of("batch_size")
        return self._counts.goes_into(size) if size else self.batch.site == call.site

    @cached_property
    def _others(self) -> list[SameWork]:
        """Validation, and a later `predict` or `evaluate`, whose sizes of their own would fail next."""
        scene, call = self.scene, self.scene.call
        if call is None:
            return []
        batches = validation_sizes(scene, call)[:1]
        for later in calls_to_make(scene.code):
            if later.receiver_text == call.receiver_text and not later.trains and later.site != call.site:
                batches += sizes_for(scene, later)[:1]
        by_site = {batch.site: batch for batch in batches if not self._counts.follows(batch.site) or batch.is_default}
        by_site.pop(self.batch.site, None)
        return [SameWork(scene, replace(batch, is_for_validation=True)) for batch in by_site.values()]

    @cached_property
    def _gain_without_gradients(self) -> float:
        if not (self.trains and self._others):
            return 1
        training, inference = (activations_in(self.scene, trains).total for trains in (True, False))
        return max(1, _SHARE_OF_THE_GAIN * training / inference) if inference else _INFERENCE_FACTOR
