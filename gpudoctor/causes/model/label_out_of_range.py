"""A label is outside the output units."""

from __future__ import annotations

import ast
from dataclasses import replace
from typing import TYPE_CHECKING

from gpudoctor.causes.cause import LIKELY, PROOF, RULED_OUT, STRONG, Cause, Finding, Match, RuledOut, Sign
from gpudoctor.causes.model.shared.decodings import bare_picks, class_weights, counts_from_0, head_fix
from gpudoctor.causes.model.shared.label_order import swapped_labels
from gpudoctor.core.diagnosis import Fix
from gpudoctor.core.wording import count, listing
from gpudoctor.edits.data import Transform, transform_inputs, transform_labels
from gpudoctor.edits.heads import units_site
from gpudoctor.probes.contents import content_of
from gpudoctor.probes.data import Column, columns
from gpudoctor.probes.labels import Labels, read_labels
from gpudoctor.probes.layers import strip, width_of
from gpudoctor.probes.non_finite import NAN_AS_INT
from gpudoctor.scene.heads import Head, heads_of
from gpudoctor.scene.splits import later_splits
from gpudoctor.source.site import Site, name_at

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

NO_LABEL = (255, -1, -100)  # the usual marks of a pixel or token that is not to be scored
_MOST_LISTED = 30
_RENUMBERING = ("map", "replace", "apply", "where")
_FROM_ZERO = (
    "Number the classes from 0, as with `classes, y = np.unique(y, return_inverse=True)`, and use one unit for each."
)
_CTC = "Give the output one unit more than there are characters, for the blank, and keep every label below it."
_CLASSES = "Set the number of classes to the largest label plus 1."


def _says(match: Match) -> str:
    label, units = match.number("label"), match.number("units")
    if label in NAN_AS_INT:
        return f"A label is {label}, which is what NaN becomes when it is cast to an integer"
    if label < 0:
        return f"A label is {label}, but the {units} output units stand for the classes 0 to {units - 1}"
    if label == units:
        return f"A label is {label}, one past the {units} output units: the labels start at 1, or a unit is missing"
    return f"A label is {label}, but the model has output units only for the classes 0 to {units - 1}"


def _advises(match: Match) -> list[str]:
    label, units = match.number("label"), match.number("units")
    if label in NAN_AS_INT:
        return ["Remove the rows whose label is missing."]
    if label in NO_LABEL and label != units:
        return [f"If {label} means no label, use `SparseCategoricalCrossentropy(ignore_class={label})`.", _FROM_ZERO]
    if label < 0:
        return [_FROM_ZERO]
    wider = f"Raise the last layer's units, and any `num_classes`, to at least {label + 1}"
    return [f"{wider}, or subtract 1 from labels that start at 1.", _FROM_ZERO]


def _is_in_the_loss(match: Match) -> bool:
    """With deterministic ops on, the sparse loss looks up each label's logit as an embedding would."""
    return "SparseSoftmaxCrossEntropyWithLogits" in (match.report.node or "")


def _examine(scene: Scene, match: Match) -> Finding | RuledOut | None:
    if "units" not in match and "label" not in match and not _is_in_the_loss(match):
        return None
    reported_units = match.number("units") if "units" in match else None
    if reported_units and scene.code.failing_call("to_categorical"):
        return _at_encoding(scene, reported_units)
    heads = heads_of(scene)
    if finding := swapped_labels(scene, heads):
        return finding
    for head in heads:
        if reported_units is None and _width(head) == 1 and match.fields.get("label") == "1":
            return RULED_OUT  # 0/1 labels want another loss
        if finding := _at_head(scene, head, reported_units):
            return finding
    return None


def _width(head: Head) -> int | None:
    if head.shape:
        return head.shape[-1]
    return width_of(head.layer) if head.layer is not None else None


def _at_head(scene: Scene, head: Head, reported_units: int | None) -> Finding | None:
    units = reported_units or _width(head)
    if head.loss != "sparse" or not units or _width(head) not in (units, None):
        return None
    read = [(column, labels) for _, column in head.labels if (labels := read_labels(column, scene.budget))]
    for column, own in read:
        if own.outside(units) or own.not_finite:
            of_all_splits = _merged(own, [labels for _, labels in read])
            return _finding(scene, replace(head, shape=head.shape or (None, units)), column, own, of_all_splits, units)
    return None


def _merged(own: Labels, splits: list[Labels]) -> Labels:
    """These labels, with the classes of every split."""
    counts = sum((labels.counts for labels in splits[1:]), splits[0].counts)
    return replace(own, counts=counts, complete=all(labels.complete for labels in splits))


def _finding(scene: Scene, head: Head, column: Column, own: Labels, labels: Labels, units: int) -> Finding:
    """`own` are the labels of the split at fault, and `labels` those of all."""
    site = units_site(scene.code, head)
    fixes = _fixes(scene, head, column, labels, units) if labels.are_ids else []
    return Finding(
        f"{head.title} has {count(units, 'unit')}, but the labels in `{column.name}` hold {_held(own)}",
        [
            f"{own.outside(units) + own.not_finite} of {own.total} labels are not in 0 to {units - 1}.",
            f"There are {count(len(labels.counts), 'class', 'classes')}: {listing(labels.classes, 12)}.",
            "Some labels are fractions: predicting a quantity needs a loss such as `mse`." if own.fractions else "",
            "" if labels.complete else "Not all the labels could be read, so there may be more classes.",
        ],
        [*fixes, None if any(fixes) and labels.complete else _count_labels(scene, column)],
        set_in=site.location if site else None,
        layers=strip(head.model, head.layer) if head.model is not None else (),
        probed=True,
    )


def _held(labels: Labels) -> str:
    return "NaN" if labels.not_finite else f"{labels.classes[0]} to {labels.classes[-1]}"


def _fixes(scene: Scene, head: Head, column: Column, labels: Labels, units: int) -> list[Fix | None]:
    classes = labels.classes
    mark = _mark_of_no_label(column, classes, units)
    if mark is not None:
        return [_ignore(scene, head, mark)]
    if classes[0] == -1 and classes[-1] < units and _codes_gaps_as_minus_1(scene, head):
        return [_without_unlabelled_rows(scene, head)]
    if scene.call is not None and scene.call.method != "fit" and scene.has_trained:
        return []  # either fix would give trained units new meanings
    grow = None
    if classes[0] >= 0 and classes[-1] < 2 * max(len(classes), units):
        needed = classes[-1] + 1
        grow = head_fix(scene, head, f"Give the output {needed} units", needed, "sparse")
    if len(classes) > units or not labels.complete:
        return [grow]
    renumber = _renumber(scene, head, classes, bare_picks(scene, head))
    # More units keep the labels, and a prediction's class, as they are.
    return [renumber] if classes[0] and counts_from_0(scene, head) else [grow, renumber]


def _mark_of_no_label(column: Column, classes: list[int], units: int) -> int | None:
    """The one stray value, such as 255, among labels for each pixel or token that use every unit."""
    strays = [label for label in classes if not 0 <= label < units]
    is_per_position = any(size != 1 for size in (column.shape or ())[1:])
    is_a_mark = is_per_position and len(strays) == 1 and strays[0] in NO_LABEL and len(classes) > units
    return strays[0] if is_a_mark else None


def _codes_gaps_as_minus_1(scene: Scene, head: Head) -> bool:
    """pandas does that, so there -1 is no class. A sum on the way could have made it from another number."""
    sites = [site for split, _ in head.labels[:1] if (site := split.y_site)]
    upstream = [part for site in sites for part in scene.code.upstream(site)]
    for part in upstream:
        if part.attr == "codes" or part.callee == "factorize":
            since = (other for other in upstream if not other.statement < part.statement)
            is_changed = any(isinstance(other.node, ast.BinOp) or other.callee in _RENUMBERING for other in since)
            return not is_changed and not any(_may_omit_a_label(scene, call) for call in upstream)
    return False


def _may_omit_a_label(scene: Scene, call: Site) -> bool:
    """A label that is not among the given categories, such as a misspelt one, is coded as -1 too."""
    if call.callee != "Categorical":
        return call.callee in ("CategoricalDtype", "set_categories", "cut")
    categories = call.argument("categories", 1)
    listed, texts = scene.code.value(categories), content_of(scene.code.value(call.argument("values", 0))).texts
    return categories is not None and not (type(listed) in (list, tuple) and texts and set(texts) <= set(listed))


def _without_unlabelled_rows(scene: Scene, head: Head) -> Fix | None:
    """`ignore_class` would leave them in the metrics."""
    code, changes = scene.code, []
    for split in [split for split, _ in head.labels] + later_splits(scene):
        if not split.labels:
            continue
        if split.kind != "arrays" or split.y_site is None or split.y_site.calls() or len(split.inputs) != 1:
            return None
        kept = f"{{}}[{code.spell('numpy.ravel')}({split.y_site.text}) >= 0]"
        changes += [transform(code, split, Transform(kept, kept)) for transform in (transform_inputs, transform_labels)]
    if not all(changes) or (scene.call and scene.call.site_of("sample_weight")):
        return None
    consequence = "leaves out the rows whose label is missing, which pandas has coded as -1"
    return code.fix("Leave out the rows that have no label", *changes, consequences=[consequence])


def _renumber(scene: Scene, head: Head, classes: list[int], decodings: list[Site]) -> Fix | None:
    code, lowest = scene.code, classes[0]
    if classes[-1] - lowest < ((head.shape or (0,))[-1] or 0):
        back = ("(", f" + {lowest})" if lowest > 0 else f" - {-lowest})")
        shifted = f"{{}} - {lowest}" if lowest > 0 else f"{{}} + {-lowest}"
        transform, meaning = Transform(shifted, shifted), f"unit 0 now stands for the label {lowest}, and so on"
    elif len(classes) <= _MOST_LISTED:
        back = (f"{code.spell('numpy.array')}({classes})[", "]")
        below = f'{code.spell("tensorflow.cast")}({{}}, "int32")[..., None] == {classes}'
        transform = Transform(
            f"{code.spell('numpy.searchsorted')}({classes}, {{}})", f"{code.spell('tensorflow.argmax')}({below}, -1)"
        )
        meaning = f"unit i now stands for the label `{classes}[i]`"
    else:
        return None
    splits = [split for split, _ in head.labels] + later_splits(scene)
    changes = [transform_labels(code, split, transform) for split in splits if split.labels]
    changes += [decoding.wrap(*back) for decoding in decodings]
    by_label = (site for site, weights in class_weights(scene) if set(weights) <= set(classes))
    key = f"int({transform.array.format('label')})"
    changes += [site.wrap(f"{{{key}: weight for label, weight in ", ".items()}") for site in by_label]
    return code.fix("Number the classes from 0", *changes, consequences=[meaning]) if all(changes) else None


def _ignore(scene: Scene, head: Head, mark: int) -> Fix | None:
    site, loss = head.loss_site, scene.code.spell("keras.losses.SparseCategoricalCrossentropy")
    if site is None or head.loss_name.endswith("_with_logits"):
        return None
    change = (
        site.set_argument("ignore_class", str(mark)) if site.callee else site.replace(f"{loss}(ignore_class={mark})")
    )
    return scene.code.fix(f"Treat {mark} as no label", change, consequences=[f"positions labelled {mark} add no loss"])


def _count_labels(scene: Scene, column: Column) -> Fix | None:
    code, name = scene.code, scene.code.name_of(column.value) or column.name
    numpy, consequences = code.spell("numpy"), []
    if column.leaf is not None:
        batch = f"{numpy}.ravel({code.spell('tensorflow.nest.flatten')}(batch)[{column.leaf}])"
        consequences = [f"reads `{name}` once"]
        name = f"{numpy}.concatenate([{batch} for batch in {name}.take(100_000)])"
    source = f"for label, times in zip(*{numpy}.unique({name}, return_counts=True)):\n    print(label, times)"
    return code.investigate("Count each label", source, consequences)


def _at_encoding(scene: Scene, units: int) -> Finding | None:
    code, call = scene.code, scene.code.failing_call("to_categorical")
    site, size = (call.argument("x", 0), call.argument("num_classes", 1)) if call else (None, None)
    held = columns(code.value(site), name_at(site, "labels"))
    labels = read_labels(held[0], scene.budget) if held else None
    if not (site and size and labels and labels.are_ids):
        return None
    lowest, highest, origin = labels.classes[0], labels.classes[-1], code.origin(size)
    calls = code.calls_ahead("to_categorical")
    same = [call.argument("x", 0) for call in calls if code.value(call.argument("num_classes", 1)) == units]
    shifts = [site.replace(f"{code.spell('numpy.asarray')}({site.text}) - {lowest}") for site in same if site]
    back = [pick.wrap("(", f" + {lowest})") for pick in bare_picks(scene)]
    meaning = f"column 0 now stands for the label {lowest}, and so on"
    return Finding(
        f"`to_categorical` is told of {units} classes, 0 to {units - 1}, but `{held[0].name}` holds {_held(labels)}",
        fixes=[
            code.fix("Number the classes from 0", shifts, *back, consequences=[meaning])
            if highest - lowest < units
            else None,
            code.fix(f"Encode {highest + 1} classes", origin.replace(str(highest + 1))),
        ],
        set_in=origin.location,
        probed=True,
    )


CAUSE = Cause(
    id="model.label-out-of-range",
    summary="A label is outside the range of the output units",
    explanation="With N output units, a sparse loss takes the labels 0 to N - 1. "
    "On a GPU, any other label gives a NaN loss and no error.",
    check="Compare `np.unique(labels)` with the units of the last layer.",
    remedies=[
        "Give the last layer one unit for each class.",
        "If the labels start at 1 or have gaps, number them 0 to N - 1, and map the predictions back.",
        "If one value, such as 255, marks pixels or tokens without a label, pass it to the loss as `ignore_class`.",
    ],
    signs=[
        Sign(
            "label value of {label:int} which is outside the valid range of [0, {units:int})",
            STRONG,
            _says,
            advice=_advises,
        ),
        Sign(
            "Received a label value of {label:int}", LIKELY, "The label {label} has no output unit", advice=_FROM_ZERO
        ),
        Sign(
            "indices… = {label:int} is not in [0, {units:int})",
            PROOF,
            _says,
            _is_in_the_loss,
            advice=_advises,
        ),
        Sign("segment_ids… is out of range", PROOF, when=_is_in_the_loss, advice=_FROM_ZERO),
        Sign(
            "Target {label:int} is out of bounds",
            STRONG,
            "The label {label} has no output unit",
            generic=True,
            advice=_FROM_ZERO,
        ),
        Sign("targets[{at:int}] is out of range", STRONG, advice=_FROM_ZERO),
        Sign(
            "assertion failed: [labels out of bound",
            STRONG,
            "A label is not below the metric's `num_classes`",
            advice=_CLASSES,
        ),
        Sign("labels contains negative values", STRONG, "A label is negative", generic=True, advice=_FROM_ZERO),
        Sign(
            "All labels must be nonnegative integers, batch",
            STRONG,
            "A CTC label is negative or not below the blank",
            advice=_CTC,
        ),
        Sign(
            "Saw a non-null label (index >= num_classes - 1) following a null label",
            STRONG,
            "A CTC label takes the last class, which is kept for the blank",
            advice=_CTC,
        ),
        Sign(
            "Label{s| IDs} must {be |}{<|<=} n_classes",
            STRONG,
            "A label is not below the estimator's `n_classes`",
            advice=_CLASSES,
        ),
        Sign(
            "index {label:int} is out of bounds for axis 1 with size {units:int}",
            STRONG,
            "`to_categorical` was told of {units} classes, but a label is {label}",
            lambda match: match.report.ran_through("to_categorical"),
            advice=_advises,
        ),
        Sign("{Received a label value of|which is outside the valid range of [0}", LIKELY, advice=_FROM_ZERO),
        Sign(
            "labels out of bound",
            LIKELY,
            "A label is not below the metric's `num_classes`",
            generic=True,
            advice=_CLASSES,
        ),
        Sign("assertion failed: [Label{s| IDs} must {be |}>= 0", STRONG, "A label is negative", advice=_FROM_ZERO),
    ],
    examine=_examine,
)
