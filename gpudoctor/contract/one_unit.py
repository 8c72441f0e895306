"""An output of one unit that cannot learn, or whose labels are not 0 and 1."""

from __future__ import annotations

import sys
from collections import Counter
from dataclasses import replace
from typing import Any

from gpudoctor.causes.cause import Finding
from gpudoctor.causes.model.shared.decodings import counts_from_0, head_fix
from gpudoctor.core.diagnosis import Fix
from gpudoctor.core.objects import attribute, is_a
from gpudoctor.core.wording import listing
from gpudoctor.edits.data import Transform, transform_labels
from gpudoctor.edits.heads import layer_site, units_site
from gpudoctor.edits.models import rebuild_model
from gpudoctor.probes.data import Column, as_array
from gpudoctor.probes.labels import Labels, read_labels
from gpudoctor.probes.layers import all_layers, has_own_step, strip
from gpudoctor.probes.loaders import is_loader, samples_of
from gpudoctor.scene.heads import Head
from gpudoctor.scene.methods import own_method
from gpudoctor.scene.scene import Scene
from gpudoctor.scene.splits import Split

_MOST_CLASSES = 100
_A_UNIT_FOR_EACH_CLASS = "Give each class a unit, and use their loss"


def fault_of_one_unit(scene: Scene, head: Head) -> Finding | None:
    if head.layer is None or attribute(head.layer, "units") != 1:
        return None
    is_softmax = head.activation[1] == "softmax" and len(head.shape or (0, 0)) == 2
    if not is_softmax and head.loss not in ("binary", "categorical"):
        return None
    finding = _too_many_classes(scene, head)
    if finding is None and scene.is_training:
        finding = _constant_output(scene, head, is_softmax)
    if finding is None:
        return None
    site = units_site(scene.code, head)
    return replace(finding, set_in=site.location if site else None, layers=strip(head.model, head.layer))


def scored_labels(scene: Scene, head: Head, split: Split, column: Column) -> Labels | None:
    """A column's labels, without those that a mask or a weight of 0 keeps out of the loss."""
    weights = _sample_weights(scene, split)
    weighted = _with_a_weight(column, weights)
    labels = read_labels(weighted or column, scene.budget)
    if labels is None:
        return None
    unscored = _classes_without_weight(scene)
    units = attribute(head.layer, "units") or 1
    strays = {label for label in labels.counts if not 0 <= label < max(units, 2)} - unscored
    has_unread_weights = weights is not None and weighted is None
    if len(strays) == 1 and (has_unread_weights or _is_masked(head)):
        unscored |= strays  # one mark for the padding
    return replace(labels, counts=Counter({label: n for label, n in labels.counts.items() if label not in unscored}))


def _with_a_weight(column: Column, weights: Any) -> Column | None:
    """The labels whose sample weight is not 0. None unless both are arrays that line up."""
    weights, labels = as_array(weights), as_array(column.value)
    if weights is None or labels is None or labels.shape[: weights.ndim] != weights.shape:
        return None
    kept = labels[sys.modules["numpy"].nonzero(weights)]
    return replace(column, value=kept, shape=kept.shape)


def _classes_without_weight(scene: Scene) -> set[int]:
    by_class = _argument(scene, "class_weight")
    return {label for label, weight in by_class.items() if not weight} if type(by_class) is dict else set()


def _sample_weights(scene: Scene, split: Split) -> Any:
    """A split's array of weights, or else anything but None where there may be weights that cannot be read."""
    if split.kind == "batches" and attribute(split.x, "image_data_generator"):
        from_a_table = attribute(split.x, "_sample_weight")
        return vars(split.x).get("sample_weight", from_a_table)
    if split.kind == "batches":
        return split.x if _may_yield_weights(scene, split.x) else None
    parts: Any = None
    if split.kind == "pipeline":
        parts = split.x.element_spec
    elif split.held_out:
        parts = _argument(scene, "validation_data")
    if type(parts) in (tuple, list):
        return parts[2] if len(parts) > 2 else None
    return _argument(scene, "sample_weight")


def _may_yield_weights(scene: Scene, batches: Any) -> bool:
    samples = samples_of(batches) if is_loader(batches) else None
    if samples and len(samples.tensors) == 2:
        return False
    return not _yields_pairs(scene, samples.dataset if samples else batches)


def _yields_pairs(scene: Scene, source: Any) -> bool:
    method = own_method(scene.code, source, "__getitem__")
    return bool(method and method.results and all(len(result.items) == 2 for result in method.results))


def _argument(scene: Scene, name: str) -> Any:
    return scene.call and scene.call.arguments.get(name)


def _is_masked(head: Head) -> bool:
    masks = (is_a(layer, "Masking") or attribute(layer, "mask_zero") for layer in all_layers(head.model))
    return len(head.shape or (0, 0, 0)) > 2 and any(masks)


def _too_many_classes(scene: Scene, head: Head) -> Finding | None:
    """For the first split whose labels are class ids other than 0 and 1."""
    if head.loss == "regression" or has_own_step(head.model):  # its own step may make other labels of them
        return None
    for split, column in head.labels:
        labels = scored_labels(scene, head, split, column)
        if not labels or not labels.are_ids or labels.are_binary:
            continue
        # In any other split the model is right, and only the user knows what these labels stand for.
        is_trained_on = scene.is_training and column is head.labels[0][1]
        fix = _fix_for_classes(scene, head, labels.classes) if is_trained_on and labels.complete else None
        holds = f"`{column.name}` holds the classes {listing(labels.classes)}"
        return Finding(f"{holds}, but `{head.loss_name}` on one unit knows only 0 and 1", fixes=[fix], probed=True)
    return None


def _fix_for_classes(scene: Scene, head: Head, classes: list[int]) -> Fix | None:
    if len(classes) == 2 and head.activation[1] != "softmax":
        return _make_binary(scene, head, positive=classes[1])
    are_numbered_closely = classes[0] >= 0 and classes[-1] < min(_MOST_CLASSES, 2 * len(classes))
    if not are_numbered_closely:
        return None
    units = len(classes) if classes[0] and counts_from_0(scene, head) else classes[-1] + 1
    return head_fix(scene, head, _A_UNIT_FOR_EACH_CLASS, units, "sparse")


def _make_binary(scene: Scene, head: Head, positive: int) -> Fix | None:
    code = scene.code
    is_positive = f"{{}} == {positive}"
    transform = Transform(f"({is_positive}) * 1", f'{code.spell("tensorflow.cast")}({is_positive}, "int32")')
    changes = [transform_labels(code, split, transform) for split, _ in head.labels]
    if not all(changes):
        return None
    meaning = f"an output of 1 now stands for the label {positive}"
    return code.fix("Make the labels 0 and 1", *changes, rebuild_model(code, head.model), consequences=[meaning])


def _constant_output(scene: Scene, head: Head, is_softmax: bool) -> Finding | None:
    code = scene.code
    if head.loss == "regression":
        call = layer_site(code, head, head.activation[0])
        activation = call and call.argument("activation", 1 if is_a(head.activation[0], "Dense") else 0)
        fixes = [code.fix("Take the softmax off", activation.replace('"linear"') if activation else None)]
    elif is_softmax or (head.loss == "categorical" and "entropy" in head.loss_name.lower()):  # a hinge does learn
        fixes = [head_fix(scene, head, "Use one sigmoid unit with the binary loss", 1, "binary", "sigmoid")]
        if fixes[0] and fixes[0].grade == "guess":
            fixes.append(head_fix(scene, head, _A_UNIT_FOR_EACH_CLASS, 2, "sparse"))
    else:
        return None
    reason = "a softmax over one unit is always 1" if is_softmax else f"`{head.loss_name}` over one unit is always 0"
    return Finding(f"{head.title} cannot learn: {reason}", fixes=fixes, probed=True)
