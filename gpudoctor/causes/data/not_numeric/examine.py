"""Find the data that cannot become a tensor, and convert it together with its other splits."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from gpudoctor.causes.data.not_numeric.conversions import Conversion, for_series, takes_text
from gpudoctor.causes.data.not_numeric.table_conversions import for_table
from gpudoctor.causes.data.shared.wrapping import wrap_each
from gpudoctor.core.diagnosis import Fix
from gpudoctor.core.objects import attribute, is_a
from gpudoctor.edits.data import before_use
from gpudoctor.probes.contents import Content, content_of, is_table, table_contents
from gpudoctor.probes.pipeline import is_dataset, leaves
from gpudoctor.scene.keras_call import KERAS_METHODS
from gpudoctor.scene.passed_data import PassedData, passed_later
from gpudoctor.source.changes import Change, Insert

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene
    from gpudoctor.source.statement import Statement

_KERAS_CALLS = (*KERAS_METHODS, "call")


@dataclass(frozen=True, eq=False)
class Fault:
    passed: PassedData
    content: Content
    columns: dict[Any, Content] | None = None  # of a table
    labels: dict[Any, Any] = field(default_factory=dict)  # the user's name for each of them

    @property
    def sort(self) -> object:
        """What the splits of one data set have in common."""
        kind = "rows" if self.content.kind == "ragged" else self.content.kind
        return self.passed.role, tuple(self.columns) if self.columns else kind


def faults_in(scene: Scene, data: list[PassedData]) -> list[Fault]:
    """Lists and other containers that only need converting come last."""
    faults = list(filter(None, (_fault(scene, passed) for passed in data)))
    return sorted(faults, key=lambda fault: not fault.columns and fault.content.kind in ("numbers", "rows"))


def _fault(scene: Scene, passed: PassedData) -> Fault | None:
    value = passed.value
    if is_table(value) and not (passed.role == "labels" and value.shape[1] == 1):
        return _fault_in_a_table(scene, passed)
    content = content_of(value.iloc[:, 0] if is_a(value, "DataFrame") else value)
    if content.kind == "fine" or _holds_several_inputs(scene, value):
        return None
    if passed.taker not in _KERAS_CALLS and _suits_a_pipeline(scene, passed, content):
        return None
    return Fault(passed, content)


def _fault_in_a_table(scene: Scene, passed: PassedData) -> Fault | None:
    columns = table_contents(passed.value, scene.budget)
    if passed.taker == "dict":
        is_fine = all(map(_makes_a_tensor_alone, columns.values()))
    else:
        are_numbers = all(content.kind == "fine" for content in columns.values())
        is_fine = are_numbers and not _mixes_booleans(scene, passed.value)
    return None if is_fine else Fault(passed, Content("objects"), columns, _labels(scene, passed, columns))


def _makes_a_tensor_alone(column: Content) -> bool:
    return column.kind in ("fine", "numbers") or (column.kind == "text" and not column.missing)


def _holds_several_inputs(scene: Scene, value: Any) -> bool:
    return type(value) in (list, tuple) and 1 < len(value) == len(attribute(scene.model, "inputs") or [])


def _suits_a_pipeline(scene: Scene, passed: PassedData, content: Content) -> bool:
    """Unlike Keras' own calls, `tf.data` takes lists of numbers, and text."""
    if content.missing:
        return False
    if type(passed.value) in (list, tuple) and content.kind in ("numbers", "rows"):
        return True
    if not content.texts:
        return False
    return (
        scene.call is None or (passed.role == "inputs" and takes_text(scene.model)) or _pipeline_converts(scene, passed)
    )


def _pipeline_converts(scene: Scene, passed: PassedData) -> bool:
    """Paths that become images, or words that become ids, before they reach the model."""
    dataset = scene.call.x if scene.call else None
    spec = dataset.element_spec if dataset is not None and is_dataset(dataset) else None
    if type(spec) is not tuple or len(spec) < 2:
        return False
    part = spec[1] if passed.role == "labels" else spec[0]
    return all(attribute(leaf, "dtype") != "string" for leaf in leaves(part))


def _mixes_booleans(scene: Scene, table: Any) -> bool:
    """pandas makes an object array of such a table. Only Keras 3 converts it first."""
    kinds = {dtype.kind for dtype in table.dtypes} if is_a(table, "DataFrame") else set()
    return "b" in kinds and len(kinds) > 1 and scene.report.has("Failed to convert a NumPy array")


def _labels(scene: Scene, passed: PassedData, columns: dict[Any, Content]) -> dict[Any, Any]:
    """An array's columns go by the names in the DataFrame that it came from."""
    labels = {key: key for key in columns}
    if is_a(passed.value, "DataFrame") or passed.site is None:
        return labels
    sources = (scene.code.value(site) for site in scene.code.upstream(passed.site) if site.name)
    frame = next((source for source in sources if is_a(source, "DataFrame")), None)
    named = table_contents(frame, scene.budget) if frame is not None else {}
    for key, content in columns.items():
        alike = [
            name
            for name, other_content in named.items()
            if content.texts and set(content.texts) <= set(other_content.texts)
        ]
        labels[key] = next((name for name in alike if name not in labels.values()), key)
    return labels


def conversion_fix(scene: Scene, faults: list[Fault]) -> Fix | None:
    """None unless every fault can be repaired, since the call would only fail again."""
    faults = [*faults, *faults_in(scene, passed_later(scene.code))]
    faults += faults_in(scene, _other_splits(scene, faults))
    groups: dict[object, list[Fault]] = {}
    for fault in faults:
        groups.setdefault(fault.sort, []).append(fault)
    changes: list[Change] = []
    conversions = []
    for group in groups.values():
        made_after = _last_made(scene, group)
        conversion = _conversion(scene, group, made_after is not None and _model_follows(scene, group[0], made_after))
        if conversion is None or any(fault.passed.site is None for fault in group):
            return None
        conversions.append(conversion)
        changes += _changes(scene, group, conversion, made_after if conversion.changes_width else None)
    title = conversions[0].title if len(conversions) == 1 else "Turn the data into arrays of numbers"
    consequences = [consequence for conversion in conversions for consequence in conversion.consequences]
    return scene.code.fix(
        f"{title} and run again",
        changes,
        consequences=consequences,
        grade="guess" if any(conversion.is_a_guess for conversion in conversions) else "likely",
    )


def _conversion(scene: Scene, group: list[Fault], may_widen: bool) -> Conversion | None:
    first = group[0]
    distinct = list({fault.passed.name: fault for fault in group}.values())
    if first.columns is None:
        return for_series(scene, first.passed, [fault.content for fault in distinct])
    return for_table(scene, first.passed, [fault.columns or {} for fault in distinct], first.labels, may_widen)


def _variable(scene: Scene, fault: Fault) -> str | None:
    """The global variable to convert for good, so that later cells work too."""
    passed, site = fault.passed, fault.passed.site
    if site is None or not site.name or site.function or scene.namespace.get(passed.name) is not passed.value:
        return None
    is_for_keras = passed.taker in _KERAS_CALLS or (passed.taker == "adapt" and fault.columns)
    is_wrong_in_itself = fault.content.kind == "text" and fault.content.missing and type(passed.value) is not list
    is_bound_there = passed.name in site.statement.usage.binds
    return passed.name if (is_for_keras or is_wrong_in_itself) and not is_bound_there else None


def _other_splits(scene: Scene, faults: list[Fault]) -> list[PassedData]:
    """`X_test` beside `X_train`: made by the same statement, and alike but for its length."""
    others, taken = [], {fault.passed.name for fault in faults}
    for fault in faults:
        for name in _split_together_with(scene, fault):
            other = replace(fault.passed, name=name, value=scene.namespace.get(name))
            if name not in taken and _has_the_same_fault(scene, other, fault):
                others.append(other)
                taken.add(name)
    return others


def _split_together_with(scene: Scene, fault: Fault) -> list[str]:
    """The variables from the `train_test_split` that made the faulty one."""
    binding = scene.code.binding(_variable(scene, fault) or "")
    if binding is None or not binding.calls("train_test_split"):
        return []
    return [site.text for site in binding.walk() if site.name in binding.statement.usage.binds]


def _has_the_same_fault(scene: Scene, other: PassedData, fault: Fault) -> bool:
    value = fault.passed.value
    if type(other.value) is not type(value):
        return False
    if attribute(other.value, "shape", ())[1:] != attribute(value, "shape", ())[1:]:
        return False
    other_fault = _fault(scene, other)
    return other_fault is not None and other_fault.sort == fault.sort


def _last_made(scene: Scene, group: list[Fault]) -> Statement | None:
    """The last statement that wrote one of these data. None unless each is a variable to convert."""
    variables = [name for fault in group if (name := _variable(scene, fault))]
    if len(variables) < len(group):
        return None
    history, unfinished = scene.code.history, scene.code.unfinished
    return max((writer for name in variables for writer in history.providers(name, unfinished[0])), default=None)


def _model_follows(scene: Scene, fault: Fault, made_after: Statement) -> bool:
    """Whether the model takes its width from this data, after the data is complete."""
    code = scene.code
    binding = code.binding(code.name_of(scene.model) or "") if scene.model is not None else None
    if binding is None or not made_after < binding.statement:
        return False
    widths = (
        call.argument(keyword, 0 if keyword == "shape" and call.callee == "Input" else None)
        for call in code.calls()
        for keyword in ("shape", "input_shape", "input_dim")
    )
    uses = [site for width in widths if width for site in code.upstream(width) if site.name == fault.passed.name]
    return any(made_after < site.statement or site.function for site in uses)


def _changes(scene: Scene, group: list[Fault], conversion: Conversion, after: Statement | None) -> list[Change]:
    """Give each variable its converted value, and convert other data where it is passed."""
    variables = dict.fromkeys(filter(None, (_variable(scene, fault) for fault in group)))
    inline = [fault.passed.site for fault in group if not _variable(scene, fault)]
    changes = wrap_each(inline, conversion.before, conversion.after)
    lines = [conversion.prelude, *(f"{name} = {conversion.before}{name}{conversion.after}" for name in variables)]
    code = "\n".join(filter(None, lines))
    if not code:
        return changes
    if after:
        return [Insert(code, after=after), *changes]
    first_use = min((fault.passed.site for fault in group if fault.passed.site), key=lambda site: site.statement)
    return [before_use(scene.code, code, first_use, variables), *changes]
