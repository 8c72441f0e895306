"""Compare each output of a live model with its labels and its loss."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from gpudoctor.causes.cause import Finding, Match
from gpudoctor.causes.model.loss_mismatch.case import Case
from gpudoctor.causes.model.loss_mismatch.output_axes import axes_fix, has_a_label_for_each_step
from gpudoctor.causes.model.loss_mismatch.split_encodings import (
    ONE_LIST_OF_CLASSES,
    dummies_of_each_split,
    narrow_encoding,
)
from gpudoctor.causes.model.shared.decodings import bare_picks, counts_from_0
from gpudoctor.causes.model.shared.label_order import swapped_labels
from gpudoctor.causes.model.shared.shape_signs import in_scoring
from gpudoctor.core.diagnosis import Fix
from gpudoctor.core.wording import count
from gpudoctor.edits.data import Transform, taken_back
from gpudoctor.edits.heads import set_loss, set_metrics, units_site
from gpudoctor.parse.phrase import Shape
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
_WITHOUT_COLUMN_0 = Transform("{}[..., 1:]", "{}[..., 1:]", takes_tables=False)


def examine_loss(scene: Scene, match: Match) -> Finding | None:
    if not _inputs_fit(scene):
        return None
    heads = heads_of(scene)
    if finding := swapped_labels(scene, heads):
        return finding
    cases = [case for head in heads for case in _cases(scene, _completed(scene, head, match))]
    checks = [_against_loss, _flat_labels]
    if scene.report.ran_through("metric", "equal", "logicaland", "squeeze"):
        checks.append(_against_metrics)
    return next(filter(None, (check(case) for check in checks for case in cases)), None)


def against_metrics(scene: Scene, heads: list[Head]) -> Finding | None:
    return next(filter(None, (_against_metrics(case) for head in heads for case in _cases(scene, head))), None)


def _inputs_fit(scene: Scene) -> bool:
    """Data of the wrong rank can pass through a model and fail only at the loss."""
    wanted = input_shapes(scene.model) if scene.call else []
    shapes = [split.inputs[0].shape for split in splits_of(scene) if len(split.inputs) == len(wanted) == 1]
    return all(shape is None or len(shape) == len(wanted[0]) or 1 in (*shape[-1:], wanted[0][-1]) for shape in shapes)


def _completed(scene: Scene, head: Head, match: Match) -> Head:
    """Take from the message what only running the model or a generator would show."""
    if not head.alone:
        return head
    labels, output = _reported_shapes(head, match)
    if head.shape is None:
        head = replace(head, shape=output and (None, *output[1:]))
    if scene.call and not head.labels and labels:
        split = splits_of(scene)[0]
        shape = output if head.loss == "sparse" and _is_raveled(labels, output) else labels
        head = replace(head, labels=[(split, Column(split.name, shape, "", None))])
    if head.shape is None and head.layer is not None:
        head = replace(head, shape=(None, width_of(head.layer)))
    return head


def _reported_shapes(head: Head, match: Match) -> tuple[Shape | None, Shape | None]:
    """The shapes of the labels and of the output, as the message gives them."""
    if "a" in match and head.loss != "sparse" and in_scoring(match):
        first, second = match.shape("a"), match.shape("b")
        is_output_first = head.shape and fits(first[1:], head.shape[1:])
        return (second, first) if is_output_first else (first, second)
    labels, output = (match.shape(field) if field in match else None for field in ("labels", "output"))
    return labels, output


def _is_raveled(labels: Shape, output: Shape | None) -> bool:
    """Whether the labels had the output's shape before a sparse loss flattened them."""
    if not output:
        return False
    return labels == ((output[0] or 0) * (output[-1] or 0),)


def _cases(scene: Scene, head: Head) -> list[Case]:
    return [
        Case(scene, head, split, column, head.shape[1:], column.shape[1:], read_labels(column, scene.budget))
        for split, column in head.labels
        if head.shape and column.shape and not column.dtype.startswith(("str", "object", "bytes"))
    ]


def _against_loss(case: Case) -> Finding | None:
    shape, output = case.shape, case.output
    if case.head.loss == "sparse" and case.has_id_shape:
        return _one_unit_for_two_classes(case)
    if _suits_a_dense_loss(case):
        return None
    if finding := _encoded_twice(case):
        return finding
    if case.has_id_shape:
        return _one_number_each(case)
    if _tags_each_step(case):
        shape = (*shape, 1)
    elif shape and len(shape) == len(output) and fits(shape[:-1], output[:-1]):
        return _rows_for_a_sparse_loss(case) if case.head.loss == "sparse" else _rows_of_another_width(case)
    headline, site, fix = axes_fix(case.scene, case.head, shape)
    headline = headline or f"The model gives {case.head.shape}, but `{case.column.name}` is {case.column.shape}"
    return case.finding(headline, fix, set_in=site)


def _suits_a_dense_loss(case: Case) -> bool:
    if case.head.loss == "sparse":
        return False
    takes_one_number = case.units == 1 or case.head.loss == "other"
    return fits(case.shape, case.output) or (case.has_id_shape and takes_one_number)


def _tags_each_step(case: Case) -> bool:
    """Whether a row of labels holds a class id or a 0/1 for each step of a sequence."""
    if not case.values or not case.values.are_ids or case.values.one_hot:
        return False
    takes_tags = case.head.loss == "sparse" or (case.head.loss == "binary" and case.units == 1)
    return takes_tags and has_a_label_for_each_step(case.head, case.shape)


def _one_unit_for_two_classes(case: Case) -> Finding | None:
    if case.units != 1 or not (case.values and case.values.are_binary):
        return None
    return case.finding(
        f"{case.head.title} has 1 unit for the 0/1 labels in `{case.column.name}`, but a sparse loss needs 2",
        case.head_fix("Use the binary loss", 1, "binary"),
        case.head_fix("Give each class a unit", 2, "sparse"),
    )


def _one_number_each(case: Case) -> Finding:
    """One number for each sample, and a loss that wants one for each unit."""
    head, values, code = case.head, case.values, case.scene.code
    if head.loss == "regression" or (values and not values.are_ids):
        return _one_quantity_each(case)
    headline = (
        f"`{case.column.name}` holds class ids, but `{head.loss_name}` wants one value for each of the "
        f"{case.units} units"
    )
    encode = case.label_fix("One-hot encode the labels", case.one_hot())
    if case.is_settled:
        return case.finding(headline, encode, set_in=case.split.y_site)
    is_a_softmax_pair = case.units <= 2 and head.activation[1] == "softmax"
    if head.loss == "binary" and values and values.are_binary and not is_a_softmax_pair:
        one_unit = case.head_fix("Use one sigmoid unit", 1, "binary")
        return case.finding(headline, one_unit, encode, set_in=units_site(code, head))
    sparse = case.head_fix("Use the loss for class ids", _units_for_ids(case), "sparse")
    note = f"The ids run from {values.classes[0]} to {values.classes[-1]}." if values else ""
    return case.finding(headline, sparse, encode, note=note)


def _one_quantity_each(case: Case) -> Finding:
    head = case.head
    headline = f"`{case.column.name}` holds one number for each sample, but {head.title} has {case.units} units"
    can_narrow = head.activation[1] != "softmax" and head.loss in ("regression", "binary")
    fix = case.head_fix("Predict one number", 1, head.loss) if can_narrow else None
    return case.finding(headline, fix, set_in=units_site(case.scene.code, head))


def _units_for_ids(case: Case) -> int:
    if not case.values:
        return case.units
    classes = case.values.classes
    if classes[0] and len(classes) <= case.units and counts_from_0(case.scene, case.head):
        return case.units  # ids that the notebook wants renumbered are the next fault, which is joined to this fix
    return max(case.units, classes[-1] + 1)


def _rows_for_a_sparse_loss(case: Case) -> Finding:
    """A row of values for each sample, and a loss that wants one class id."""
    held = "one-hot" if case.may_be_one_hot else f"{case.width} wide"
    headline = f"The labels in `{case.column.name}` are {held}, but `{case.head.loss_name}` wants class ids"
    decode = None
    if case.may_be_one_hot and case.width == case.units:
        on_tensors = f"{case.scene.code.spell('tensorflow.argmax')}({{}}, -1)"
        argmax = Transform("{}.argmax(-1)", on_tensors, takes_tables=False)
        decode = case.label_fix("Turn the labels into class ids", case.label_changes(argmax))
    if case.is_settled:
        return case.finding(headline, decode, set_in=case.split.y_site)
    if case.may_be_one_hot:
        categorical = case.head_fix("Use the loss for one-hot labels", case.width, "categorical")
        return case.finding(headline, categorical, decode)
    if case.values and case.values.are_binary:  # a sample may have several classes
        return case.finding(headline, case.head_fix("Score each label on its own", case.width, "binary"))
    return case.finding(headline)


def _rows_of_another_width(case: Case) -> Finding:
    """A row of values for each sample, and another number of units."""
    encoding = "one-hot, " if case.values and case.values.one_hot else ""
    headline = (
        f"{case.head.title} has {count(case.units, 'unit')}, but the labels in `{case.column.name}` are "
        f"{encoding}{case.width} wide"
    )
    return (
        dummies_of_each_split(case, headline)
        or _labels_at_fault(case, headline)
        or _first_class_dropped(case, headline)
        or _empty_first_column(case, headline)
        or _output_at_fault(case, headline)
    )


def _labels_at_fault(case: Case, headline: str) -> Finding | None:
    """The model suits other labels, so these must change. Too narrow ones may have been encoded without a class."""
    is_narrow = case.width < case.units
    if not (case.is_settled or (case.may_be_one_hot and is_narrow and _has_a_rare_last_class(case))):
        return None
    if is_narrow and (finding := narrow_encoding(case, headline)):
        return finding
    remedy = ONE_LIST_OF_CLASSES if case.may_be_one_hot else "Make these labels as those for training were made."
    return case.finding(headline, set_in=case.split.y_site, remedy=remedy)


def _first_class_dropped(case: Case, headline: str) -> Finding | None:
    code = case.scene.code
    if not case.site or case.head.loss != "categorical":
        return None
    for call in code.upstream(case.site, "get_dummies"):
        if code.value(call.argument("drop_first")):
            fix = code.fix("Keep a column for every class", call.remove_arguments("drop_first"))
            return case.finding(headline, fix, set_in=call, note="`drop_first` leaves one class without a column.")
    return None


def _empty_first_column(case: Case, headline: str) -> Finding | None:
    """Labels that start at 1 get a column too many from `to_categorical`."""
    has_one_too_many = case.may_be_one_hot and case.units > 1 and case.width == case.units + 1
    if not (has_one_too_many and _counts_from_1(case) and counts_from_0(case.scene, case.head)):
        return None
    fix = None
    if changes := case.label_changes(_WITHOUT_COLUMN_0):
        shifts = [pick.wrap("(", " + 1)") for pick in bare_picks(case.scene, case.head)]
        consequences = ["unit 0 stands for the label 1, and so on"]
        fix = case.scene.code.fix("Leave out the column of label 0", *changes, *shifts, consequences=consequences)
    return case.finding(headline, fix, set_in=case.site, note="No row has the label 0.")


def _output_at_fault(case: Case, headline: str) -> Finding:
    head = case.head
    needs_softmax = head.loss == "binary" and case.units == 1 and case.may_be_one_hot
    loss = "categorical" if needs_softmax else head.loss
    resize = case.head_fix(f"Give the output {case.width} units", case.width, loss)
    fixes: list[Fix | None] = [resize]
    if needs_softmax and case.width == 2 and resize and resize.grade == "guess":
        fixes.append(case.label_fix("Keep only the column of label 1", case.label_changes(_WITHOUT_COLUMN_0)))
    return case.finding(headline, *fixes, set_in=units_site(case.scene.code, head))


def _has_a_rare_last_class(case: Case) -> bool:
    """Whether another split is as wide as the output, so that it is these labels that lack a column."""
    others = [*(split for split, _ in case.head.labels), *later_splits(case.scene)]
    return any((column.shape or ())[1:] == case.output for split in others for column in split.labels[:1])


def _counts_from_1(case: Case) -> bool:
    """Whether the first column of every split's one-hot labels is empty."""
    arrays = [as_array(column.value) for _, column in case.head.labels]
    return all(array is not None and not array[..., 0].any() for array in arrays)


def _encoders(case: Case) -> list[Site]:
    return case.scene.code.upstream(case.site, "to_categorical") if case.site else []


def _encoded_twice(case: Case) -> Finding | None:
    encoders = _encoders(case)
    if not encoders or not fits(case.shape[:-1], case.output) or case.units == 1 or case.head.loss == "sparse":
        return None
    code, last = case.scene.code, encoders[0].statement
    twin = next((encoder.statement for encoder in encoders[1:] if encoder.statement.gist == last.gist), None)
    if twin and twin is not last:
        repeated = (statement for statement in code.history.statements(last.cell) if "to_categorical" in statement.code)
        changes = [[taken_back(code, statement) for statement in repeated if statement.status == "done"]]
    else:
        changes = case.label_changes(Transform("{}[..., 1]", "{}[..., 1]", changes_variable=True))
    fix = code.fix("Undo the second encoding", *changes, grade="exact") if changes else None
    headline = f"The labels in `{case.column.name}` were one-hot encoded twice"
    note = "`to_categorical` ran on labels that were one-hot already, as happens when its cell is run again."
    return case.finding(headline, fix, set_in=encoders[0], note=note)


def _metrics_site(case: Case) -> Site | None:
    compiled = compile_call(case.scene.code, case.head.model) if case.scene.call else None
    return compiled and compiled.argument("metrics")


def _flat_labels(case: Case) -> Finding | None:
    """Flat labels for one unit. The loss adds the missing axis by itself, so only a metric can complain of them."""
    report, metrics = case.scene.report, _metrics_site(case)
    is_about_rank = report.has("expects 2D inputs") or (report.has("must have the same") and case.head.loss == "binary")
    if not metrics or case.units != 1 or case.shape or not is_about_rank:
        return None
    on_tensors = f'{case.scene.code.spell("tensorflow.cast")}({{}}[:, None], "float32")'
    as_column = Transform('{}[:, None].astype("float32")', on_tensors, takes_tables=False)
    fix = case.label_fix("Make the labels a column", case.label_changes(as_column))
    return case.finding(f"A metric wants a column of labels, but `{case.column.name}` is flat", fix, set_in=metrics)


def _against_metrics(case: Case) -> Finding | None:
    code, head, metrics = case.scene.code, case.head, _metrics_site(case)
    if not metrics or case.units == 1:
        return None
    if changes := set_metrics(code, head, head.loss):
        held = "class ids" if case.has_id_shape else "one-hot labels"
        headline = f"The loss suits the {held} in `{case.column.name}`, but a metric is made for the other encoding"
        return case.finding(headline, code.fix("Use the metric for these labels", changes), set_in=metrics)
    return _ids_for_a_per_class_metric(case, metrics) if head.loss == "sparse" else None


def _ids_for_a_per_class_metric(case: Case, metrics: Site) -> Finding | None:
    code = case.scene.code
    written = {site: site.callee or code.value(site) for site in code.upstream(metrics)}
    per_class = [site for site, name in written.items() if _is_per_class(name)]
    if not per_class or any("IoU" in site.callee for site in written):
        return None
    site = next((site for site in per_class if site.callee), per_class[0])
    loss, labels = set_loss(code, case.head, "categorical"), case.one_hot()
    fix = code.fix("One-hot encode the labels, and use their loss", loss, *labels) if loss and labels else None
    headline = (
        f"The metric `{written[site]}` wants a label for each of the {case.units} units, but "
        f"`{case.column.name}` holds class ids"
    )
    return case.finding(headline, fix, set_in=site)


def _is_per_class(metric: object) -> bool:
    return type(metric) is str and metric.lower().replace("_", "").startswith(_PER_CLASS_METRICS)
