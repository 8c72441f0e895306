"""Each way in which a `fit`, `evaluate` or `predict` breaks the contract. A check speaks only where it is sure.

The cause that a violation belongs to then says it in the user's names, and proposes the edits.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from gpudoctor.causes.cause import Cause, Finding
from gpudoctor.causes.data import length_mismatch, not_numeric
from gpudoctor.causes.model import index_out_of_range, input_shape, label_out_of_range, loss_mismatch, nan
from gpudoctor.causes.model.loss_mismatch.examine import against_metrics
from gpudoctor.causes.model.nan.data import bad_data
from gpudoctor.contract.one_unit import fault_of_one_unit
from gpudoctor.contract.ports import (
    is_built_in,
    is_no_tensor,
    misses_its_inputs,
    misses_its_loss,
    misses_its_metrics,
    piped_text,
    scored_heads,
)
from gpudoctor.core.containment import contained
from gpudoctor.core.objects import attribute, is_a
from gpudoctor.probes.labels import read_labels
from gpudoctor.probes.layers import all_layers
from gpudoctor.probes.non_finite import non_finite_in
from gpudoctor.scene.embeddings import embedding_table, ids_for
from gpudoctor.scene.heads import Head
from gpudoctor.scene.passed_data import passed_data
from gpudoctor.scene.scene import Scene
from gpudoctor.scene.splits import splits_of


@dataclass(frozen=True)
class Violation:
    cause: Cause
    finding: Finding
    raises: bool = True  # on every device; the others only spoil the results


def violations(scene: Scene) -> Iterator[Violation]:
    """In the order in which Keras would meet them."""
    checks = (_text, _lengths, _input_shapes, _ids, _loss, _label_range, _metrics, _one_unit, _gaps)
    for check in checks if scene.call else (_text,):
        with contained():
            if not scene.budget.spent and (violation := check(scene)):
                yield violation


def ids_past_a_table(scene: Scene, remark: str) -> Finding | None:
    for layer in (layer for layer in all_layers(scene.model) if is_a(layer, "Embedding")):
        table = embedding_table(scene, layer)
        if ids := ids_for(scene, table, None):
            return index_out_of_range.finding_for(scene, table, ids, remark)
    return None


def labels_past_the_units(scene: Scene, heads: list[Head]) -> Finding | None:
    for head in (head for head in heads if head.loss == "sparse"):
        units = (head.shape[-1] if head.shape else attribute(head.layer, "units")) or 0
        if finding := label_out_of_range.CAUSE.ask(scene, units=units):
            return finding
    return None


def _asked(cause: Cause, scene: Scene) -> Violation:
    return Violation(cause, cause.ask(scene) or Finding(cause.summary, probed=True))


def _text(scene: Scene) -> Violation | None:
    if any(is_no_tensor(scene, passed) for passed in passed_data(scene)):
        return _asked(not_numeric.CAUSE, scene)
    if not (scene.call and (text := piped_text(scene))):
        return None
    advice = "Turn them into numbers in a `map` step, with `keras.layers.StringLookup` or `TextVectorization`."
    in_the_pipeline = Finding(f"{text}, where the model needs numbers", remedies=[advice], probed=True)
    return Violation(not_numeric.CAUSE, not_numeric.CAUSE.ask(scene) or in_the_pipeline)


def _lengths(scene: Scene) -> Violation | None:
    arrays = ([*split.inputs, *split.labels] for split in splits_of(scene) if split.kind == "arrays")
    differ = any(len({column.shape[0] for column in columns if column.shape}) > 1 for columns in arrays)
    return _asked(length_mismatch.CAUSE, scene) if differ else None


def _input_shapes(scene: Scene) -> Violation | None:
    differ = any(misses_its_inputs(scene.model, split) for split in splits_of(scene))
    return _asked(input_shape.CAUSE, scene) if differ else None


def _ids(scene: Scene) -> Violation | None:
    finding = ids_past_a_table(scene, "")
    return Violation(index_out_of_range.CAUSE, finding) if finding else None


def _loss(scene: Scene) -> Violation | None:
    return _asked(loss_mismatch.CAUSE, scene) if any(map(misses_its_loss, scored_heads(scene))) else None


def _label_range(scene: Scene) -> Violation | None:
    heads = [head for head in scored_heads(scene) if _has_stray_labels(scene, head)]
    finding = labels_past_the_units(scene, heads)
    return Violation(label_out_of_range.CAUSE, finding) if finding else None


def _has_stray_labels(scene: Scene, head: Head) -> bool:
    units = head.shape and head.shape[-1]
    options = attribute(attribute(head.model, "loss"), "_fn_kwargs", {})
    if head.loss != "sparse" or not units or options.get("ignore_class") is not None:
        return False
    read = (read_labels(column, scene.budget) for _, column in head.labels)
    return any(labels and labels.outside(units) for labels in read)


def _metrics(scene: Scene) -> Violation | None:
    heads = [head for head in scored_heads(scene) if misses_its_metrics(scene, head)]
    finding = against_metrics(scene, heads)
    return Violation(loss_mismatch.CAUSE, finding) if finding else None


def _one_unit(scene: Scene) -> Violation | None:
    finding = next(filter(None, (fault_of_one_unit(scene, head) for head in scored_heads(scene))), None)
    return Violation(loss_mismatch.CAUSE, finding, raises=False) if finding else None


def _gaps(scene: Scene) -> Violation | None:
    """A layer or a loss of the user's may deal with them."""
    data = passed_data(scene)
    has_own_loss = any(not head.loss_name for head in scored_heads(scene))
    if has_own_loss or not is_built_in(scene.model) or not any(_has_gaps(scene, passed.value) for passed in data):
        return None
    finding = bad_data(scene, data, [])
    return Violation(nan.CAUSE, finding, raises=False) if finding else None


def _has_gaps(scene: Scene, value: Any) -> bool:
    return bool(non_finite_in(value, "", scene.budget))
