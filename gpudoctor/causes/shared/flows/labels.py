"""Labels that do not suit a generator's `class_mode`."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

from gpudoctor.causes.shared.flows.arguments import change_argument, change_table, in_order, sharing_the_call
from gpudoctor.causes.shared.flows.decoding import decode_predictions
from gpudoctor.causes.shared.flows.proposals import Proposal
from gpudoctor.core.wording import count, names
from gpudoctor.edits.literals import literal
from gpudoctor.probes.library import plainly_meant
from gpudoctor.scene.image_flows import UNKNOWN, Flow
from gpudoctor.scene.invocations import invocations, outermost, value_for_caller

if TYPE_CHECKING:
    from gpudoctor.core.diagnosis import Grade
    from gpudoctor.edits.callers import Changes
    from gpudoctor.scene.scene import Scene

_CLASS_MODES = ("binary", "sparse", "categorical")
_REGRESSION = re.compile(r"\b(?:mse|mae|huber)\b|mean_?(?:squared|absolute)", re.IGNORECASE)


def label_faults(scene: Scene, flow: Flow, flows: list[Flow]) -> list[Proposal]:
    mode, label = flow["class_mode"], flow["y_col"]
    if flow.table is None or type(mode) is not str or mode == "input" or label is UNKNOWN:
        return []
    if type(label) is list:
        return _several_columns(flow, label) if mode in _CLASS_MODES else []
    labels = flow.column("y_col")
    if labels is None:
        return [] if flow.may_change_its_table else [_no_labels(scene, flow, flows)]
    if mode not in _CLASS_MODES or flow.may_change_its_table:
        return []
    return _value_faults(scene, flow, flows, labels)


def _value_faults(scene: Scene, flow: Flow, flows: list[Flow], labels: Any) -> list[Proposal]:
    """The faults in one column of class labels."""
    mode, label = flow["class_mode"], flow["y_col"]
    if labels.isna().any():
        return [_unlabelled_rows(flow, labels)]
    if not _holds_numbers(labels):
        return _too_many_for_binary(scene, flow, labels)
    fault = f"`class_mode={mode!r}` takes only strings, but `{label}` holds {labels.dtype}"
    is_measure = labels.dtype.kind == "f" and bool((labels % 1).any())
    if is_measure or (mode != "binary" and _REGRESSION.search(_losses(scene))):
        return [Proposal(fault, flow.call, "pass the labels as they are", change_argument(flow, "class_mode", '"raw"'))]
    return [_as_strings(flow, flows, fault), *_too_many_for_binary(scene, flow, labels)]


def _holds_numbers(labels: Any) -> bool:
    values = labels.cat.categories if labels.dtype.name == "category" else labels
    return values.dtype.kind in "biuf"


def _unlabelled_rows(flow: Flow, labels: Any) -> Proposal:
    empty = labels.index[labels.isna().to_numpy()]
    fault = f"`{flow['y_col']}` of `{flow.table_name}` is empty in {count(len(empty), 'row')}, first in row {empty[0]}"
    return Proposal(fault, flow.call)  # it may stand for a class of its own, as "None" does after `read_csv`


def _as_strings(flow: Flow, flows: list[Flow], fault: str) -> Proposal:
    """Pass numeric labels as strings, with the classes in the order of their numbers."""
    label = flow["y_col"]
    alike = [other for other in flows if other["y_col"] == label and other["class_mode"] in _CLASS_MODES]
    by_split = _classes_by_split(flow, alike)
    classes = sorted(set().union(*by_split))
    suits_all = all(other in alike and other.column("y_col") is not None for other in sharing_the_call(flow, flows))
    changes = change_table(flow, f".astype({{{literal(label)}: str}})", suits_all)
    if listed := flow.site_of("classes"):
        if type(flow["classes"]) not in (list, tuple) or set(map(str, flow["classes"])) != set(map(str, classes)):
            return Proposal(f"{fault}, and `classes` names others", flow.call)
        if not all(type(name) is str for name in flow["classes"]):
            changes += listed.wrap("[str(label) for label in ", "]")
        return Proposal(fault, flow.call, "pass the labels as strings", changes)
    numbering, consequences = _keep_the_numbering(flow, classes, by_split)
    return Proposal(fault, flow.call, "pass the labels as strings", [*changes, *numbering], consequences)


def _classes_by_split(flow: Flow, alike: list[Flow]) -> list[set[Any]]:
    """The numeric labels of each of these generators, and of the table from which this one's was cut."""
    columns = [other.column("y_col") for other in alike]
    if flow["y_col"] in flow.whole_table.columns:
        columns.append(flow.whole_table[flow["y_col"]])
    numeric = [column for column in columns if column is not None and _holds_numbers(column)]
    return [set(column.dropna().unique().tolist()) for column in numeric]


def _keep_the_numbering(flow: Flow, classes: list[Any], by_split: list[set[Any]]) -> tuple[Changes, list[str]]:
    """The changes that number the classes in order, and their consequences.

    Keras sorts the strings, which puts "10" before "2", and numbers only those that one split has.
    """
    texts = [str(number) for number in classes]
    if flow["class_mode"] != "binary":
        classes = _with_unused_classes(flow, classes)
    counts_from_zero = classes == list(range(len(classes)))
    numbers = f"range({len(classes)})" if counts_from_zero and type(classes[0]) is int else str(classes)
    is_the_whole_table = flow.has_own_table and flow.whole_table is flow.table
    may_lack_a_class = not is_the_whole_table or any(len(own) < len(classes) for own in by_split)
    changes: Changes = []
    if texts != sorted(texts) or may_lack_a_class:
        changes += change_argument(flow, "classes", f"[str(label) for label in {numbers}]")
    if counts_from_zero:
        return changes, []
    order = f"numbers the classes from 0, so a prediction is a place in this order: {names(classes)}"
    return [*changes, *decode_predictions(flow.code, numbers)], [order]


def _with_unused_classes(flow: Flow, classes: list[Any]) -> list[Any]:
    """If the model has an output for every number up to the largest label, each label keeps its own number."""
    heads = [head for call in flow.code.calls_for_cell("Dense")[-1:] for head in invocations(flow.code, call)]
    units = value_for_caller(flow.code, heads[-1].argument("units", 0)) if heads else None
    are_numbers = all(type(number) is int and number >= 0 for number in classes)
    return list(range(units)) if are_numbers and type(units) is int and units == classes[-1] + 1 else classes


def _several_columns(flow: Flow, labels: list[Any]) -> list[Proposal]:
    if not all(type(label) is str and label in flow.table.columns for label in labels):
        return []
    fault = f"`y_col` names {count(len(labels), 'column')}, which `class_mode={flow['class_mode']!r}` cannot take"
    are_numbers = all(dtype.kind in "biuf" for dtype in flow.table[labels].dtypes)
    changes = change_argument(flow, "class_mode", '"raw"') if are_numbers and len(labels) > 1 else []
    return [Proposal(fault, flow.call, "pass the labels as they are", changes)]


def _no_labels(scene: Scene, flow: Flow, flows: list[Flow]) -> Proposal:
    label = flow["y_col"]
    held = [column for column in flow.table.columns if type(column) is str]
    fault = f"`{flow.table_name}` has no column `{label}`, only {names(held)}"
    others_have_it = any(other.column("y_col") is not None for other in flows)
    if type(label) is str and (meant := plainly_meant(label, held)):
        changes = change_argument(flow, "y_col", literal(meant), suits_every_caller=not others_have_it)
        return Proposal(fault, flow.call, f"take the labels from `{meant}`", changes)
    is_test = others_have_it or "test" in flow.table_name.lower()
    if not is_test or _is_scored(scene, flow):
        return Proposal(fault, flow.call)
    changes = [*change_argument(flow, "class_mode", "None", suits_every_caller=False), *in_order(flow)]
    return Proposal(fault, flow.call, f"read `{flow.table_name}` without labels, in order", changes)


def _is_scored(scene: Scene, flow: Flow) -> bool:
    """Whether the generator is trained or evaluated on, so that it cannot do without labels."""
    code, generator = scene.code, outermost(flow.call)
    arguments = (argument for call in code.calls_ahead("fit", "evaluate") for argument in call.arguments)
    return any(generator in code.origin(argument).walk() for argument in arguments)


def _too_many_for_binary(scene: Scene, flow: Flow, labels: Any) -> list[Proposal]:
    if flow["class_mode"] != "binary" or flow["classes"] or (classes := labels.astype(str).nunique()) <= 2:
        return []
    fault = f"`class_mode='binary'` needs two classes, but `{flow['y_col']}` holds {classes}"
    losses = _losses(scene).lower()
    mode = "sparse" if "sparse" in losses else "categorical"
    grade: Grade = "likely" if "categorical" in losses else "guess"
    changes = change_argument(flow, "class_mode", f'"{mode}"')
    return [Proposal(fault, flow.call, f"give {mode} labels", changes, grade=grade)]


def _losses(scene: Scene) -> str:
    """The source of each loss that is compiled. The model need not exist yet."""
    losses = (call.argument("loss", 1) for call in scene.code.calls_anywhere("compile"))
    return " ".join(scene.code.origin(loss).text for loss in losses if loss)
