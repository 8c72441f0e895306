"""An output of one unit that cannot learn, or whose labels are not 0 and 1."""

from __future__ import annotations

import sys
from collections import Counter
from dataclasses import replace
from typing import Any

from gpudoctor.causes.cause import Finding
from gpudoctor.causes.model.shared.decodings import counts_from_0, head_fix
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
from gpudoctor.scene.scene import Scene
from gpudoctor.scene.splits import Split

_MOST_CLASSES = 100


def fault_of_one_unit(scene: Scene, head: Head) -> Finding | None:
    if head.layer is None or attribute(head.layer, "units") != 1:
        return None
    is_constant = head.activation[1] == "softmax" and len(head.shape or (0, 0)) == 2
    if not is_constant and head.loss not in ("binary", "categorical"):
        return None
    columns = [] if has_own_step(head.model) else head.labels  # its own step may make other labels of them
    scored = ((column, scored_labels(scene, head, split, column)) for split, column in columns)
    finding = next(filter(None, (_too_many_classes(scene, head, *pair) for pair in scored)), None)
    finding = finding or (_constant_output(scene, head, is_constant) if scene.is_training else None)
    site = units_site(scene.code, head) if finding else None
    return finding and replace(finding, set_in=site.location if site else None, layers=strip(head.model, head.layer))


def scored_labels(scene: Scene, head: Head, split: Split, column: Column) -> Labels | None:
    """Without those that a mask or a weight of 0 keeps out of the loss."""
    weights = _sample_weights(scene, split)
    array, values = as_array(weights), as_array(column.value)
    if array is not None and values is not None and values.shape[: array.ndim] == array.shape:
        kept = values[sys.modules["numpy"].nonzero(array)]
        column, weights = replace(column, value=kept, shape=kept.shape), None
    labels = read_labels(column, scene.budget)
    if labels is None:
        return None
    by_class = _argument(scene, "class_weight")
    unscored = {label for label, weight in by_class.items() if not weight} if type(by_class) is dict else set()
    units = attribute(head.layer, "units") or 1
    strays = {label for label in labels.counts if not 0 <= label < max(units, 2)} - unscored
    if len(strays) == 1 and (weights is not None or _is_masked(head)):
        unscored |= strays  # one mark for the padding
    return replace(labels, counts=Counter({label: n for label, n in labels.counts.items() if label not in unscored}))


def _sample_weights(scene: Scene, split: Split) -> Any:
    """An array, or else anything but None where there may be weights that cannot be read."""
    if split.kind == "batches":
        samples = samples_of(split.x) if is_loader(split.x) else None
        has_none = attribute(split.x, "image_data_generator") or (samples and len(samples.tensors) == 2)
        return None if has_none or _yields_pairs(scene, samples.dataset if samples else split.x) else split.x
    held_out = _argument(scene, "validation_data")
    parts: Any = split.x.element_spec if split.kind == "pipeline" else held_out if split.held_out else None
    if type(parts) in (tuple, list):
        return parts[2] if len(parts) > 2 else None
    return _argument(scene, "sample_weight")


def _yields_pairs(scene: Scene, source: Any) -> bool:
    kind = scene.code.binding(type(source).__name__)
    method = kind and kind.method("__getitem__")
    return bool(method and method.results and all(len(result.items) == 2 for result in method.results))


def _argument(scene: Scene, name: str) -> Any:
    return scene.call and scene.call.arguments.get(name)


def _is_masked(head: Head) -> bool:
    masks = (is_a(layer, "Masking") or attribute(layer, "mask_zero") for layer in all_layers(head.model))
    return len(head.shape or (0, 0, 0)) > 2 and any(masks)


def _too_many_classes(scene: Scene, head: Head, column: Column, labels: Labels | None) -> Finding | None:
    if head.loss == "regression" or not (labels and labels.are_ids) or labels.are_binary:
        return None
    code, classes, name = scene.code, labels.classes, column.name
    if not (scene.is_training and column is head.labels[0][1]):
        fix = None  # the model is right, and only the user knows what these labels stand for
    elif len(classes) == 2 and labels.complete and head.activation[1] != "softmax":
        larger = Transform(
            f"({{}} == {classes[1]}) * 1", f'{code.spell("tensorflow.cast")}({{}} == {classes[1]}, "int32")'
        )
        changes = [transform_labels(code, split, larger) for split, _ in head.labels]
        meaning = [f"an output of 1 now stands for the label {classes[1]}"]
        restart = rebuild_model(code, head.model)
        fix = code.fix("Make the labels 0 and 1", *changes, restart, consequences=meaning) if all(changes) else None
    elif labels.complete and classes[0] >= 0 and classes[-1] < min(_MOST_CLASSES, 2 * len(classes)):
        units = len(classes) if classes[0] and counts_from_0(scene, head) else classes[-1] + 1
        fix = head_fix(scene, head, "Give each class a unit, and use their loss", units, "sparse")
    else:
        fix = None
    headline = f"`{name}` holds the classes {listing(classes)}, but `{head.loss_name}` on one unit knows only 0 and 1"
    return Finding(headline, fixes=[fix], probed=True)


def _constant_output(scene: Scene, head: Head, is_softmax: bool) -> Finding | None:
    code = scene.code
    if head.loss == "regression":
        call = layer_site(code, head, head.activation[0])
        given = call and call.argument("activation", 1 if is_a(head.activation[0], "Dense") else 0)
        fixes = [code.fix("Take the softmax off", given.replace('"linear"') if given else None)]
    elif is_softmax or head.loss == "categorical":
        fixes = [head_fix(scene, head, "Use one sigmoid unit with the binary loss", 1, "binary", "sigmoid")]
        if fixes[0] and fixes[0].grade == "guess":
            fixes.append(head_fix(scene, head, "Give each class a unit, and use their loss", 2, "sparse"))
    else:
        return None
    reason = "a softmax over one unit is always 1" if is_softmax else f"`{head.loss_name}` over one unit is always 0"
    return Finding(f"{head.title} cannot learn: {reason}", fixes=fixes, probed=True)
