"""Each way in which a `fit`, `evaluate` or `predict` breaks the contract. A check speaks only where it is sure.

The cause that a violation belongs to then says it in the user's names, and proposes the edits.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from gpudoctor.causes.api import keras3, misuse
from gpudoctor.causes.api.misuse.never_compiled import never_compiled
from gpudoctor.causes.api.shared.modernise import with_keras_ops
from gpudoctor.causes.cause import Cause, Finding
from gpudoctor.causes.data import length_mismatch, not_numeric
from gpudoctor.causes.model import index_out_of_range, input_shape, label_out_of_range, loss_mismatch, nan, no_gradients
from gpudoctor.causes.model.loss_mismatch.examine import against_metrics
from gpudoctor.causes.model.nan.data import bad_data
from gpudoctor.contract.one_unit import fault_of_one_unit, scored_labels
from gpudoctor.contract.ports import (
    ends_in_its_last_layer,
    has_keras_own_steps,
    is_built_in,
    is_no_tensor,
    misses_its_inputs,
    misses_its_loss,
    misses_its_metrics,
    piped_text,
    scored_heads,
)
from gpudoctor.core.containment import contained
from gpudoctor.core.objects import attribute
from gpudoctor.probes import backends
from gpudoctor.probes.labels import Labels, read_labels
from gpudoctor.probes.non_finite import non_finite_in
from gpudoctor.scene.heads import Head, heads_of
from gpudoctor.scene.passed_data import passed_data
from gpudoctor.scene.scene import Scene
from gpudoctor.scene.splits import splits_of


@dataclass(frozen=True)
class Violation:
    cause: Cause
    finding: Finding
    raises: bool = True  # on every device; the others only spoil the results


def violations(scene: Scene) -> Iterator[Violation]:
    """Those of the scene's call, in the order in which Keras would meet them."""
    anywhere = (_foreign_ops, _text)
    in_a_call = (_lengths, _input_shapes, _ids, _loss, _label_range, _metrics, _gradient, _one_unit, _gaps)
    has_a_model = scene.call is not None and scene.call.model is not None
    for check in (_compile, *anywhere, *in_a_call) if has_a_model else anywhere:
        with contained():
            if not scene.budget.spent and (violation := check(scene)):
                yield violation


def labels_past_the_units(scene: Scene, heads: list[Head]) -> Finding | None:
    for head in (head for head in heads if head.loss == "sparse"):
        if finding := label_out_of_range.CAUSE.ask(scene, units=_units_of(head)):
            return finding
    return None


def _asked(cause: Cause, scene: Scene) -> Violation:
    return Violation(cause, cause.ask(scene) or Finding(cause.summary, probed=True))


def _compile(scene: Scene) -> Violation | None:
    finding = never_compiled(scene)
    return Violation(misuse.CAUSE, finding) if finding else None


def _foreign_ops(scene: Scene) -> Violation | None:
    finding = with_keras_ops(scene)
    return Violation(keras3.CAUSE, finding) if finding else None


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
    differ = any(len({column.shape[0] for column in columns if column.shape} - {None}) > 1 for columns in arrays)
    return _asked(length_mismatch.CAUSE, scene) if differ else None


def _input_shapes(scene: Scene) -> Violation | None:
    differ = any(misses_its_inputs(scene.model, split) for split in splits_of(scene))
    return _asked(input_shape.CAUSE, scene) if differ else None


def _ids(scene: Scene) -> Violation | None:
    finding = index_out_of_range.ids_past_a_table(scene, "")
    return Violation(index_out_of_range.CAUSE, finding) if finding else None


def _loss(scene: Scene) -> Violation | None:
    return _asked(loss_mismatch.CAUSE, scene) if any(map(misses_its_loss, scored_heads(scene))) else None


def _label_range(scene: Scene) -> Violation | None:
    is_checked = backends.active().checks_labels
    if is_checked:
        finding = labels_past_the_units(scene, [head for head in scored_heads(scene) if _has_stray_labels(scene, head)])
    else:
        finding = unlearnt_labels(scene)
    return Violation(label_out_of_range.CAUSE, finding, raises=is_checked) if finding else None


def unlearnt_labels(scene: Scene) -> Finding | None:
    """Labels past the units, on a back end where they add no loss. Marks for padding or unlabelled pixels may stay."""
    is_scored = scene.call and scene.call.method != "predict" and has_keras_own_steps(scene.call.model)
    heads = [head for head in heads_of(scene) if _has_stray_labels(scene, head)] if is_scored else []
    return labels_past_the_units(scene, [head for head in heads if not _only_marks_positions(scene, head)])


def _only_marks_positions(scene: Scene, head: Head) -> bool:
    read = (scored_labels(scene, head, split, column) for split, column in head.labels)
    strays = {label for labels in read if labels for label in _strays(labels, _units_of(head))}
    is_a_mark = len(strays) == 1 and strays <= set(label_out_of_range.NO_LABEL)
    return not strays or (is_a_mark and len(head.shape or ()) > 2)


def _units_of(head: Head) -> int:
    return (head.shape[-1] if head.shape else attribute(head.layer, "units")) or 0


def _has_stray_labels(scene: Scene, head: Head) -> bool:
    # The last layer that a subclassed model has made need not be its output, but then its `call` shows that.
    units = _units_of(head) if head.shape or ends_in_its_last_layer(scene.code, head) else 0
    options = attribute(attribute(head.model, "loss"), "_fn_kwargs", {})
    if head.loss != "sparse" or not units or options.get("ignore_class") is not None:
        return False
    read = (read_labels(column, scene.budget) for _, column in head.labels)
    return any(labels and _strays(labels, units) for labels in read)


def _strays(labels: Labels, units: int) -> set[int]:
    return {label for label in labels.counts if not 0 <= label < units} - backends.active().unscored_labels


def _metrics(scene: Scene) -> Violation | None:
    heads = [head for head in scored_heads(scene) if misses_its_metrics(scene, head)]
    finding = against_metrics(scene, heads)
    return Violation(loss_mismatch.CAUSE, finding) if finding else None


def _gradient(scene: Scene) -> Violation | None:
    finding = no_gradients.loss_without_gradient(scene) if scored_heads(scene) else None
    return Violation(no_gradients.CAUSE, finding, raises=backends.active().checks_gradients) if finding else None


def _one_unit(scene: Scene) -> Violation | None:
    finding = next(filter(None, (fault_of_one_unit(scene, head) for head in scored_heads(scene))), None)
    return Violation(loss_mismatch.CAUSE, finding, raises=False) if finding else None


def _gaps(scene: Scene) -> Violation | None:
    """NaN or infinity in the data, unless a layer or a loss of the user's may deal with it."""
    data = passed_data(scene)
    has_own_loss = any(not head.loss_name for head in scored_heads(scene))
    if has_own_loss or not is_built_in(scene.model) or not any(_has_gaps(scene, passed.value) for passed in data):
        return None
    finding = bad_data(scene, data, [])
    return Violation(nan.CAUSE, finding, raises=False) if finding else None


def _has_gaps(scene: Scene, value: Any) -> bool:
    return bool(non_finite_in(value, "", scene.budget))
