"""Compare each output of a live model with its labels and its loss."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from gpudoctor.causes.cause import Finding, Match
from gpudoctor.causes.model.loss_mismatch.case import Case
from gpudoctor.causes.model.loss_mismatch.output_axes import axes_fix, has_a_label_for_each_step
from gpudoctor.causes.model.shared.decodings import bare_picks, counts_from_0
from gpudoctor.causes.model.shared.label_order import swapped_labels
from gpudoctor.causes.model.shared.shape_signs import in_scoring
from gpudoctor.core.wording import count
from gpudoctor.edits.data import Transform, taken_back
from gpudoctor.edits.heads import set_loss, set_metrics, units_site
from gpudoctor.probes.data import Column, as_array
from gpudoctor.probes.labels import read_labels
from gpudoctor.probes.layers import input_shapes, width_of
from gpudoctor.probes.shapes import fits
from gpudoctor.scene.heads import Head, compile_call, heads_of
from gpudoctor.scene.splits import later_splits, splits_of
from gpudoctor.source.site import Site

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

_PER_CLASS_METRICS = ("precision", "recall", "auc", "f1", "fbeta", "truepos", "trueneg", "falsepos", "falseneg")


def examine_loss(scene: Scene, match: Match) -> Finding | None:
    if not _inputs_fit(scene):
        return None
    heads = heads_of(scene)
    if finding := swapped_labels(scene, heads):
        return finding
    cases = [case for head in heads for case in _cases(scene, _completed(scene, head, match))]
    checks = [_against_loss, _flat_labels]
    checks += [_against_metrics] * scene.report.ran_through("metric", "equal", "logicaland", "squeeze")
    return next(filter(None, (check(case) for check in checks for case in cases)), None)


def against_metrics(scene: Scene, heads: list[Head]) -> Finding | None:
    return next(filter(None, (_against_metrics(case) for head in heads for case in _cases(scene, head))), None)


def _inputs_fit(scene: Scene) -> bool:
    """Data of the wrong rank can pass through a model and fail only at the loss."""
    wanted = input_shapes(scene.model) if scene.call else []
    given = [split.inputs[0].shape for split in splits_of(scene) if len(split.inputs) == len(wanted) == 1]
    return all(shape is None or len(shape) == len(wanted[0]) or 1 in (*shape[-1:], wanted[0][-1]) for shape in given)


def _completed(scene: Scene, head: Head, match: Match) -> Head:
    """Take from the message what only running the model or a generator would show."""
    labels, output = (match.shape(field) if field in match else None for field in ("labels", "output"))
    if "a" in match and head.loss != "sparse" and in_scoring(match):
        labels, output = match.shape("a"), match.shape("b")
        if head.shape and fits(labels[1:], head.shape[1:]):
            labels, output = output, labels
    if head.shape is None and head.alone:
        head = replace(head, shape=output and (None, *output[1:]))
    if scene.call and not head.labels and labels and head.alone:
        split = splits_of(scene)[0]
        flattened = head.loss == "sparse" and output and labels == ((output[0] or 0) * (output[-1] or 0),)
        head = replace(head, labels=[(split, Column(split.name, output if flattened else labels, "", None))])
    if head.shape is None and head.alone and head.layer is not None:
        head = replace(head, shape=(None, width_of(head.layer)))
    return head


def _cases(scene: Scene, head: Head) -> list[Case]:
    return [
        Case(scene, head, split, column, head.shape[1:], column.shape[1:], read_labels(column, scene.budget))
        for split, column in head.labels
        if head.shape and column.shape and not column.dtype.startswith(("str", "object", "bytes"))
    ]


def _against_loss(case: Case) -> Finding | None:
    loss, shape, output = case.head.loss, case.shape, case.output
    if loss == "sparse" and case.has_id_shape:
        return _one_unit_for_two_classes(case)
    if loss != "sparse" and (fits(shape, output) or (case.has_id_shape and (case.units == 1 or loss == "other"))):
        return None
    if finding := _encoded_twice(case):
        return finding
    if case.has_id_shape:
        return _ids(case)
    are_tags = case.values and case.values.are_ids and not case.values.one_hot
    if (
        are_tags
        and (loss == "sparse" or (loss, case.units) == ("binary", 1))
        and has_a_label_for_each_step(case.head, shape)
    ):
        shape = (*shape, 1)
    elif shape and len(shape) == len(output) and fits(shape[:-1], output[:-1]):
        return _rows(case)
    headline, site, fix = axes_fix(case.scene, case.head, shape)
    headline = headline or f"The model gives {case.head.shape}, but `{case.column.name}` is {case.column.shape}"
    return case.finding(headline, fix, set_in=site)


def _one_unit_for_two_classes(case: Case) -> Finding | None:
    if case.units != 1 or not (case.values and case.values.are_binary):
        return None
    return case.finding(
        f"{case.head.title} has 1 unit for the 0/1 labels in `{case.column.name}`, but a sparse loss needs 2",
        case.head_fix("Use the binary loss", 1, "binary"),
        case.head_fix("Give each class a unit", 2, "sparse"),
    )


def _ids(case: Case) -> Finding:
    """One number for each sample, and a loss that wants one for each unit."""
    head, values, name, code = case.head, case.values, case.column.name, case.scene.code
    if head.loss == "regression" or (values and not values.are_ids):
        headline = f"`{name}` holds one number for each sample, but {head.title} has {case.units} units"
        fix = case.head_fix("Predict one number", 1, head.loss) if head.activation[1] != "softmax" else None
        return case.finding(
            headline, fix if head.loss in ("regression", "binary") else None, set_in=units_site(code, head)
        )
    headline = f"`{name}` holds class ids, but `{head.loss_name}` wants one value for each of the {case.units} units"
    encode = code.fix("One-hot encode the labels", *case.one_hot()) if case.one_hot() else None
    if case.is_settled:
        return case.finding(headline, encode, set_in=case.split.y_site)
    if head.loss == "binary" and values and values.are_binary and (case.units > 2 or head.activation[1] != "softmax"):
        return case.finding(
            headline, case.head_fix("Use one sigmoid unit", 1, "binary"), encode, set_in=units_site(code, head)
        )
    units = case.units
    # Ids that the notebook wants renumbered are the next fault, which is joined to this fix.
    if values and not (values.classes[0] and len(values.classes) <= units and counts_from_0(case.scene, head)):
        units = max(units, values.classes[-1] + 1)
    note = f"The ids run from {values.classes[0]} to {values.classes[-1]}." if values else ""
    return case.finding(headline, case.head_fix("Use the loss for class ids", units, "sparse"), encode, note=note)


def _rows(case: Case) -> Finding:
    """A row of values for each sample, and a sparse loss or another number of units."""
    head, name, width, code = case.head, case.column.name, case.shape[-1] or case.units, case.scene.code
    one_hot = case.values is None or case.values.one_hot
    if head.loss == "sparse":
        held = "one-hot" if one_hot else f"{width} wide"
        headline = f"The labels in `{name}` are {held}, but `{head.loss_name}` wants class ids"
        argmax = Transform("{}.argmax(-1)", f"{code.spell('tensorflow.argmax')}({{}}, -1)", takes_tables=False)
        changes = case.label_changes(argmax) if one_hot and width == case.units else []
        decode = code.fix("Turn the labels into class ids", *changes) if changes else None
        if case.is_settled:
            return case.finding(headline, decode, set_in=case.split.y_site)
        if not one_hot:
            several = case.values is not None and case.values.are_binary
            return case.finding(
                headline, case.head_fix("Score each label on its own", width, "binary") if several else None
            )
        return case.finding(headline, case.head_fix("Use the loss for one-hot labels", width, "categorical"), decode)
    encoding = "one-hot, " if case.values and one_hot else ""
    headline = f"{head.title} has {count(case.units, 'unit')}, but the labels in `{name}` are {encoding}{width} wide"
    if case.is_settled or (one_hot and width < case.units and _has_a_rare_last_class(case)):
        encoder = next(iter(_encoders(case)), None) if width < case.units else None
        fix = code.fix(
            "Encode all the classes", encoder.set_argument("num_classes", str(case.units), 1) if encoder else None
        )
        return case.finding(headline, fix, set_in=encoder or case.split.y_site)
    site = case.split.y_site or case.split.x_site
    dummies = (
        [call for call in code.upstream(site, "get_dummies") if code.value(call.argument("drop_first"))] if site else []
    )
    if dummies and head.loss == "categorical":
        fix = code.fix("Keep a column for every class", dummies[0].remove_arguments("drop_first"))
        return case.finding(headline, fix, set_in=dummies[0], note="`drop_first` leaves one class without a column.")
    if one_hot and width == case.units + 1 > 2 and _counts_from_1(case) and counts_from_0(case.scene, head):
        changes = case.label_changes(Transform("{}[..., 1:]", "{}[..., 1:]", takes_tables=False))
        back = [pick.wrap("(", " + 1)") for pick in bare_picks(case.scene, head)]
        said = ["unit 0 stands for the label 1, and so on"]
        fix = code.fix("Leave out the column of label 0", *changes, *back, consequences=said) if changes else None
        return case.finding(headline, fix, set_in=site, note="No row has the label 0.")
    exclusive = head.loss == "binary" and case.units == 1 and one_hot
    fix = case.head_fix(f"Give the output {width} units", width, "categorical" if exclusive else head.loss)
    other = None
    if exclusive and width == 2 and fix and fix.grade == "guess":
        changes = case.label_changes(Transform("{}[..., 1:]", "{}[..., 1:]", takes_tables=False))
        other = code.fix("Keep only the column of label 1", *changes) if changes else None
    return case.finding(headline, fix, other, set_in=units_site(code, head))


def _has_a_rare_last_class(case: Case) -> bool:
    """Whether another split is as wide as the output, so that it is these labels that lack a column."""
    others = [*(split for split, _ in case.head.labels), *later_splits(case.scene)]
    return any((column.shape or ())[1:] == case.output for split in others for column in split.labels[:1])


def _counts_from_1(case: Case) -> bool:
    """Whether the first column of every split's one-hot labels is empty."""
    arrays = [as_array(column.value) for _, column in case.head.labels]
    return all(array is not None and not array[..., 0].any() for array in arrays)


def _encoders(case: Case) -> list[Site]:
    site = case.split.y_site or case.split.x_site
    return case.scene.code.upstream(site, "to_categorical") if site else []


def _encoded_twice(case: Case) -> Finding | None:
    encoders = _encoders(case)
    if not encoders or not fits(case.shape[:-1], case.output) or case.units == 1 or case.head.loss == "sparse":
        return None
    code = case.scene.code
    first = next(
        (encoder.statement for encoder in encoders[1:] if encoder.statement.gist == encoders[0].statement.gist), None
    )
    if first and first is not encoders[0].statement:
        again = [
            statement
            for statement in code.history.statements(encoders[0].statement.cell)
            if "to_categorical" in statement.code
        ]
        changes = [[taken_back(code, statement) for statement in again if statement.status == "done"]]
    else:
        changes = case.label_changes(Transform("{}[..., 1]", "{}[..., 1]", changes_variable=True))
    fix = case.scene.code.fix("Undo the second encoding", *changes, grade="exact") if changes else None
    note = "`to_categorical` ran on labels that were one-hot already, as happens when its cell is run again."
    return case.finding(
        f"The labels in `{case.column.name}` were one-hot encoded twice", fix, set_in=encoders[0], note=note
    )


def _metrics_site(case: Case) -> Site | None:
    compiled = compile_call(case.scene.code, case.head.model) if case.scene.call else None
    return compiled and compiled.argument("metrics")


def _flat_labels(case: Case) -> Finding | None:
    code, name, metrics = case.scene.code, case.column.name, _metrics_site(case)
    report = case.scene.report
    # The loss adds the missing axis by itself, so only a metric can complain of the rank.
    is_a_metrics = report.has("expects 2D inputs") or (report.has("must have the same") and case.head.loss == "binary")
    if metrics and case.units == 1 and not case.shape and is_a_metrics:
        as_floats = f'{code.spell("tensorflow.cast")}({{}}[:, None], "float32")'
        changes_of_labels = case.label_changes(
            Transform('{}[:, None].astype("float32")', as_floats, takes_tables=False)
        )
        fix = code.fix("Make the labels a column", *changes_of_labels) if changes_of_labels else None
        return case.finding(f"A metric wants a column of labels, but `{name}` is flat", fix, set_in=metrics)
    return None


def _against_metrics(case: Case) -> Finding | None:
    code, head, name, metrics = case.scene.code, case.head, case.column.name, _metrics_site(case)
    if not metrics or case.units == 1:
        return None
    if changes := set_metrics(code, head, head.loss):
        held = "class ids" if case.has_id_shape else "one-hot labels"
        headline = f"The loss suits the {held} in `{name}`, but a metric is made for the other encoding"
        return case.finding(headline, code.fix("Use the metric for these labels", changes), set_in=metrics)
    written = [(site, site.callee or code.value(site)) for site in code.upstream(metrics)]
    per_class = [
        pair
        for pair in written
        if type(pair[1]) is str and pair[1].lower().replace("_", "").startswith(_PER_CLASS_METRICS)
    ]
    if head.loss != "sparse" or not per_class or any("IoU" in site.callee for site, _ in written):
        return None
    site, metric = max(per_class, key=lambda pair: bool(pair[0].callee))
    loss, labels = set_loss(code, head, "categorical"), case.one_hot()
    fix = code.fix("One-hot encode the labels, and use their loss", loss, *labels) if loss and labels else None
    headline = f"The metric `{metric}` wants a label for each of the {case.units} units, but `{name}` holds class ids"
    return case.finding(headline, fix, set_in=site)
