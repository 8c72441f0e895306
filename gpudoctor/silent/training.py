"""What can be wrong with a `fit` that returned. Each check gives a cause and its finding, on evidence only."""

from __future__ import annotations

from dataclasses import replace

from gpudoctor.causes.cause import Cause, Finding
from gpudoctor.causes.data import exhausted
from gpudoctor.causes.model import index_out_of_range, label_out_of_range, loss_mismatch, nan
from gpudoctor.core.objects import attribute, is_a
from gpudoctor.core.wording import count, listing
from gpudoctor.edits.data import Transform, transform_labels
from gpudoctor.edits.heads import layer_site, set_head, units_site
from gpudoctor.probes.labels import Labels, read_labels
from gpudoctor.probes.layers import all_layers, has_own_step, strip
from gpudoctor.scene.embeddings import embedding_table, ids_for
from gpudoctor.scene.heads import Head, heads_of
from gpudoctor.scene.passed_data import passed_to
from gpudoctor.silent.scene import Training
from gpudoctor.system.machine import tensorflow_devices

Verdict = tuple[Cause, Finding] | None
_MOST_CLASSES = 100


def fault_of(scene: Training) -> Verdict:
    """The first fault. A NaN loss comes last, as the others may be its cause."""
    if not scene.epochs_run:
        return None
    checks = (_too_little_data, _ids_past_the_table, _labels_past_the_units, _nothing_to_learn, _lost_loss)
    return next(filter(None, (check(scene) for check in checks)), None)


def _too_little_data(scene: Training) -> Verdict:
    model, planned = scene.call.model, (scene.steps or 0) * scene.epochs_run
    optimizer = attribute(model, "optimizer")
    counts_steps = not has_own_step(model) and "LossScale" not in type(optimizer).__name__
    counter = attribute(optimizer, "_iterations") if counts_steps else None
    taken = None if counter is None else int(counter.numpy())
    is_short = taken is not None and taken < planned and "steps_per_epoch" in scene.call.arguments
    # The counter also holds the steps of earlier runs, so it proves a shortage but cannot rule one out.
    may_be_short = taken == 0 or not any(scene.losses) or "steps_per_epoch" in scene.call.arguments
    if may_be_short and (is_a(scene.call.x, "DatasetV2") or taken == 0) and (finding := scene.ask(exhausted.CAUSE)):
        return exhausted.CAUSE, finding
    if is_short or taken == 0:
        headline = f"`{scene.call.text_of('x')}` ran out before the {count(planned or 1, 'step')} that `fit` asked for"
        return exhausted.CAUSE, Finding(headline, [f"The optimizer has taken {count(taken or 0, 'step')} in all."])
    return None


def _ids_past_the_table(scene: Training) -> Verdict:
    if not (attribute(scene.call.model, "jit_compile") or "GPU:0" in (tensorflow_devices() or ())):
        return None  # it would have raised
    for table in (embedding_table(scene, it) for it in all_layers(scene.call.model) if is_a(it, "Embedding")):
        if ids := ids_for(scene, table, None):
            remark = "XLA and GPUs do not check ids, so those words or items were not learnt."
            return index_out_of_range.CAUSE, index_out_of_range.finding_for(scene, table, ids, remark)
    return None


def _labels_past_the_units(scene: Training) -> Verdict:
    for head in heads_of(scene) if scene.lost_its_loss else ():
        units = head.shape[-1] if head.shape else attribute(head.layer, "units")
        if head.loss == "sparse" and (finding := scene.ask(label_out_of_range.CAUSE, units=units or 0)):
            return label_out_of_range.CAUSE, _ended_in_nan(scene, finding)
    return None


def _nothing_to_learn(scene: Training) -> Verdict:
    for head in heads_of(scene):
        if head.layer is None or attribute(head.layer, "units") != 1:
            continue
        is_constant = head.activation[1] == "softmax" and len(head.shape or (0, 0)) == 2
        if is_constant or head.loss in ("binary", "categorical"):
            labels = read_labels(head.labels[0][1], scene.budget) if head.labels else None
            finding = _too_many_classes(scene, head, labels) or _constant_output(scene, head, is_constant)
            if finding:
                site = units_site(scene.code, head)
                located = replace(finding, set_in=site.location if site else None, layers=strip(head.model, head.layer))
                return loss_mismatch.CAUSE, located
    return None


def _too_many_classes(scene: Training, head: Head, labels: Labels | None) -> Finding | None:
    if head.loss == "regression" or not (labels and labels.are_ids) or labels.are_binary:
        return None
    code, classes, name = scene.code, labels.classes, head.labels[0][1].name
    fix = None
    if len(classes) == 2 and labels.complete and head.activation[1] != "softmax":
        larger = Transform(
            f"({{}} == {classes[1]}) * 1", f'{code.spell("tensorflow.cast")}({{}} == {classes[1]}, "int32")'
        )
        changes = [transform_labels(code, split, larger) for split, _ in head.labels]
        meaning = [f"an output of 1 now stands for the label {classes[1]}"]
        restart = code.rebuild(code.name_of(head.model) or "")
        fix = code.fix("Make the labels 0 and 1", *changes, restart, consequences=meaning) if all(changes) else None
    elif labels.complete and classes[0] >= 0 and classes[-1] < min(_MOST_CLASSES, 2 * len(classes)):
        fix = code.fix("Give each class a unit, and use their loss", set_head(code, head, classes[-1] + 1, "sparse"))
    headline = f"`{name}` holds the classes {listing(classes)}, but `{head.loss_name}` on one unit knows only 0 and 1"
    return Finding(headline, [_loss_went(scene)], [fix])


def _constant_output(scene: Training, head: Head, is_softmax: bool) -> Finding | None:
    code = scene.code
    if head.loss == "regression":
        call = layer_site(code, head, head.activation[0])
        given = call and call.argument("activation", 1 if is_a(head.activation[0], "Dense") else 0)
        fix = code.fix("Take the softmax off", given.replace('"linear"') if given else None)
    elif is_softmax or head.loss == "categorical":
        fix = code.fix("Use one sigmoid unit with the binary loss", set_head(code, head, 1, "binary", "sigmoid"))
    else:
        return None
    reason = "a softmax over one unit is always 1" if is_softmax else f"`{head.loss_name}` over one unit is always 0"
    return Finding(f"{head.title} cannot learn: {reason}", [_loss_went(scene)], [fix])


def _lost_loss(scene: Training) -> Verdict:
    if not scene.lost_its_loss:
        return None
    finding = nan.explain_nan(scene, passed_to(scene.call, scene.code))
    return nan.CAUSE, _ended_in_nan(
        scene, replace(finding, headline=finding.headline or "The loss became NaN or infinite")
    )


def _ended_in_nan(scene: Training, finding: Finding) -> Finding:
    return replace(
        finding, evidence=[f"`fit` raised nothing, but its loss ended at {scene.losses[-1]}.", *finding.evidence]
    )


def _loss_went(scene: Training) -> str:
    return f"The loss went from {scene.losses[0]:.4g} to {scene.losses[-1]:.4g}." if len(scene.losses) > 1 else ""
