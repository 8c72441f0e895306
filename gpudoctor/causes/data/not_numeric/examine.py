"""Find the data that cannot become a tensor, and convert it together with its other splits."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from gpudoctor.causes.data.not_numeric.conversions import Conversion, for_series, takes_text
from gpudoctor.causes.data.not_numeric.table_conversions import for_table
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
        columns = table_contents(value, scene.budget)
        if passed.taker == "dict":
            is_fine = all(
                content.kind in ("fine", "numbers") or (content.kind == "text" and not content.missing)
                for content in columns.values()
            )
        else:
            is_fine = all(content.kind == "fine" for content in columns.values()) and not _mixes_booleans(scene, value)
        return None if is_fine else Fault(passed, Content("objects"), columns, _labels(scene, passed, columns))
    content = content_of(value.iloc[:, 0] if is_a(value, "DataFrame") else value)
    for_keras, is_list = passed.taker in _KERAS_CALLS, type(value) in (list, tuple)
    several_inputs = is_list and len(value) > 1 and len(value) == len(attribute(scene.model, "inputs") or [])
    if content.kind == "fine" or several_inputs:
        return None
    if not for_keras and not content.missing:
        text_may_stay = scene.call is None or (passed.role == "inputs" and takes_text(scene.model))
        text_may_stay = text_may_stay or _pipeline_converts(scene, passed)
        if (content.texts and text_may_stay) or (is_list and content.kind in ("numbers", "rows")):
            return None
    return Fault(passed, content)


def _pipeline_converts(scene: Scene, passed: PassedData) -> bool:
    """Paths that become images, or words that become ids, before they reach the model."""
    dataset = scene.call.x if scene.call else None
    spec = dataset.element_spec if dataset is not None and is_dataset(dataset) else None
    if type(spec) is not tuple or len(spec) < 2:
        return False
    return all(attribute(leaf, "dtype") != "string" for leaf in leaves(spec[passed.role == "labels"]))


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
    said = [consequence for conversion in conversions for consequence in conversion.consequences]
    return scene.code.fix(
        f"{title} and run again",
        changes,
        consequences=said,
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
    passed = fault.passed
    is_global = passed.site and passed.site.name and scene.namespace.get(passed.name) is passed.value
    if not (passed.site and is_global and passed.site.function is None):
        return None
    is_wrong_in_itself = fault.content.kind == "text" and fault.content.missing and type(passed.value) is not list
    if passed.taker not in _KERAS_CALLS and not is_wrong_in_itself and not (passed.taker == "adapt" and fault.columns):
        return None
    return None if passed.name in passed.site.statement.usage.binds else passed.name


def _other_splits(scene: Scene, faults: list[Fault]) -> list[PassedData]:
    """`X_test` beside `X_train`: made by the same statement, and alike but for its length."""
    found, taken = [], {fault.passed.name for fault in faults}
    for fault in faults:
        binding = scene.code.binding(_variable(scene, fault) or "")
        shape = attribute(fault.passed.value, "shape", ())[1:]
        for site in binding.walk() if binding and binding.calls("train_test_split") else []:
            value = scene.namespace.get(site.name or "")
            is_new = binding and site.name in binding.statement.usage.binds - taken
            if is_new and type(value) is type(fault.passed.value) and attribute(value, "shape", ())[1:] == shape:
                other = replace(fault.passed, name=site.text, value=value, site=fault.passed.site)
                if (alike := _fault(scene, other)) and alike.sort == fault.sort:
                    found.append(other)
                    taken.add(site.text)
    return found


def _last_made(scene: Scene, group: list[Fault]) -> Statement | None:
    variables = [_variable(scene, fault) for fault in group]
    made = [
        statement
        for name in variables
        if name
        for statement in scene.code.history.providers(name, scene.code.unfinished[0])
    ]
    return max(made) if made and all(variables) else None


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
    variables = dict.fromkeys(filter(None, (_variable(scene, fault) for fault in group)))
    sites = [fault.passed.site for fault in group if fault.passed.site]
    lines = [conversion.prelude, *(f"{name} = {conversion.before}{name}{conversion.after}" for name in variables)]
    first = min(sites, key=lambda site: site.statement)
    code = "\n".join(filter(None, lines))
    inserted = [Insert(code, after=after) if after else before_use(scene.code, code, first, variables)] if code else []
    inline = (fault.passed.site for fault in group if fault.passed.site and not _variable(scene, fault))
    return [*inserted, *(change for site in inline for change in site.wrap(conversion.before, conversion.after))]
