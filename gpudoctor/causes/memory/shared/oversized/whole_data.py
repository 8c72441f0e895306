"""A model that is called on a whole data set at once."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from gpudoctor.causes.cause import Finding
from gpudoctor.causes.memory.shared import fixes
from gpudoctor.causes.memory.shared.batch import find_batch
from gpudoctor.causes.memory.shared.estimate import Estimate, activations_in, estimate_of, power_of_two_under
from gpudoctor.causes.memory.shared.oversized.tensor import describe
from gpudoctor.causes.memory.shared.picture import breakdown_of
from gpudoctor.core.objects import is_a
from gpudoctor.probes.allocator import Allocation
from gpudoctor.probes.shapes import rows_of

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene


def examine_whole_data(scene: Scene, allocation: Allocation, limit: int | None, available: str) -> Finding | None:
    """The finding, if `model(x)` is given a whole data set."""
    code = scene.code
    for call in code.running_calls:
        data = call.argument("inputs", 0)
        is_model = is_a(code.value(call.func), "Model")
        rows = rows_of(code.value(data))
        is_its_tensor = allocation.shape is None or rows in allocation.shape[:2]
        if data and is_model and rows and is_its_tensor and not _is_a_batch(scene, rows):
            estimate = estimate_of(scene, allocation, limit, rows, scene.is_training)
            if estimate.blames_the_weights or allocation.makes_a_weight:
                return None
            fitting = power_of_two_under(_in_predict(scene, estimate).most_rows) if estimate.has_room_for_one else None
            return Finding(
                f"`{call.text}` runs all {rows} examples of `{data.text}` at once, "
                f"and their outputs overfill {available}",
                [f"There is no room for {describe(allocation)}."],
                fixes=[fixes.predict_in_batches(scene, call, fitting) if fitting else None],
                breakdown=breakdown_of(scene, estimate),
                remedies=["Use `model.predict`, or loop over `tf.data.Dataset.from_tensor_slices(x).batch(n)`."],
                probed=True,
            )
    return None


def _in_predict(scene: Scene, eager: Estimate) -> Estimate:
    """The same estimate for a graph, which lets go of each output as soon as it can."""
    is_explained = eager.activations.total == eager.per_row
    return replace(eager, per_row=activations_in(scene, trains=False).total) if is_explained else eager


def _is_a_batch(scene: Scene, rows: int) -> bool:
    """Whether these rows are one batch. A smaller size upstream is that of something else, such as training."""
    batch = find_batch(scene, rows)
    return batch is not None and (batch.size >= rows or scene.is_training)
