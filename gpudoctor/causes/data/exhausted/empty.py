"""Why a pipeline or an array is empty, and how to fill it."""

from __future__ import annotations

import ast
import difflib
import os
from typing import TYPE_CHECKING, Any

from gpudoctor.causes.cause import Finding
from gpudoctor.causes.data.exhausted.sample_counts import counted_in_samples
from gpudoctor.core.diagnosis import Fix
from gpudoctor.core.objects import is_a
from gpudoctor.core.wording import count, names
from gpudoctor.probes import pipeline
from gpudoctor.probes.contents import content_of
from gpudoctor.probes.counts import Shortage, count_of
from gpudoctor.probes.shapes import length_of
from gpudoctor.scene.stage_sites import site_of_stage
from gpudoctor.source.site import Site

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene


def empty_pipeline(scene: Scene, dataset: Any, shortage: Shortage) -> Finding:
    stage, name = shortage.stage, scene.code.name_of(dataset)
    site = site_of_stage(scene.code, stage, dataset)
    is_empty = f"`{name}` is empty" if name else "The pipeline is empty"
    headline = f"{is_empty}: {shortage}"
    if site is None and (too_short := _too_short_for_windows(scene, is_empty)):
        return too_short
    if site and not pipeline.inputs_of(stage.dataset) and (no_rows := empty_array(scene, site, headline)):
        return no_rows
    evidence, fix = _examine_stage(scene, site, shortage) if site else ([], None)
    return Finding(
        headline,
        [*evidence, "`repeat()` would not help, as there is nothing to repeat."],
        [fix or _show_input(scene, site, stage.dataset)],
        site.location if site else None,
        probed=True,
        remedies=[] if fix else ["Change the step that leaves nothing, or give it more data."],
    )


def _examine_stage(scene: Scene, site: Site, shortage: Shortage) -> tuple[list[str], Fix | None]:
    """The evidence and the fix for a step that lets nothing through."""
    code, stage = scene.code, shortage.stage
    amount = site.argument("count", 0)
    if stage.kind == "skip" and amount:
        return counted_in_samples(scene, site, shortage)
    if stage.kind == "take" and amount and not isinstance((origin := code.origin(amount)).node, ast.Constant):
        fix = code.fix("Take at least one element and run again", origin.wrap("max(1, ", ")"))
        return [f"`{origin.text}` rounds down to 0."], fix
    if stage.kind.endswith("batch") and (flag := site.argument("drop_remainder", 1)):
        return [], code.fix("Keep the last, smaller batch and run again", flag.replace("False"))
    if stage.kind == "filter":
        return _examine_filter(scene, site, stage.dataset)
    return [], None


def _examine_filter(scene: Scene, site: Site, dataset: Any) -> tuple[list[str], Fix | None]:
    predicate = site.argument("predicate", 0)
    arrays = [leaf for leaf in pipeline.leaves(pipeline.source_arrays(dataset)) if leaf is not None]
    evidence = [f"Component {index} of the source {_range_of(array)}." for index, array in enumerate(arrays[:4])]
    return evidence, _respell(scene, scene.code.definition(predicate) or predicate, arrays) if predicate else None


def _too_short_for_windows(scene: Scene, is_empty: str) -> Finding | None:
    code = scene.code
    for call in code.calls("timeseries_dataset_from_array")[-1:]:
        rows, length = length_of(code.value(call.argument("data", 0))), code.value(call.argument("sequence_length", 2))
        if rows is not None and type(length) is int and rows <= length:
            return Finding(
                f"{is_empty}: {count(rows, 'row')} are too few for windows of {length}",
                remedies=["Start this part of the series earlier, or shorten the windows."],
                set_in=call.location,
                probed=True,
            )
    return None


def empty_array(scene: Scene, site: Site, headline: str) -> Finding | None:
    """Go back to the first variable that has no rows."""
    code = scene.code
    variables = (part for part in code.upstream(site) if part.name and part.is_loaded)
    empty = [variable for variable in variables if length_of(code.value(variable)) == 0]
    origin = code.origin(empty[-1] if empty else site)
    if origin.calls("glob", "iglob", "rglob", "listdir"):
        return None  # a wrong path
    sources = _parts_with_rows(scene, origin)
    columns = {text: value for text, value in sources.items() if is_a(value, "Series", "ndarray")}
    evidence = [f"`{origin.text}` gives no rows."] if len(origin.text) < 100 and origin != site else []
    evidence += [f"`{text}` has {count(length_of(value) or 0, 'row')}." for text, value in list(sources.items())[:1]]
    if origin.walk(ast.Compare):
        evidence += [f"`{text}` {_range_of(value)}." for text, value in list(columns.items())[:3]]
    return Finding(
        headline,
        evidence,
        [_respell(scene, origin, list(columns.values()))],
        origin.location,
        probed=True,
        remedies=["Change the condition or the slice that leaves no rows."],
    )


def _parts_with_rows(scene: Scene, site: Site) -> dict[str, Any]:
    """The values of those parts of an expression that are not empty, by their code."""
    return {
        part.text: value for part in site.walk() if (value := scene.code.value(part)) is not None and length_of(value)
    }


def _respell(scene: Scene, condition: Site, arrays: list[Any]) -> Fix | None:
    """Correct a comparison with a text that the data spells a little differently."""
    held = {text.strip().lower(): text for array in arrays for text in _texts(array)}
    tests = [*condition.walk(ast.Compare), *condition.calls("equal", "isin")]
    for part in (part for test in tests for part in test.walk()):
        value = scene.code.value(part)
        is_key = part.parent and isinstance(part.parent.node, ast.Subscript)
        if type(value) is not str or is_key or value in held.values():
            continue
        if (meant := _closest(value, list(held))) is not None:
            title = f"Compare with `{held[meant]}`, as the data spells it"
            return scene.code.fix(title, scene.code.origin(part).replace(repr(held[meant])))
    return None


def _closest(text: str, known: list[str]) -> str | None:
    """The one of these lower-case texts that was meant, if that is clear."""
    text = text.lower()
    close = difflib.get_close_matches(text.strip(), known, 2, 0.75)
    close = close or [other for other in known if other.startswith(text) or text.startswith(other)]
    return close[0] if len(close) == 1 or text.strip() in close else None


def _texts(array: Any) -> list[str]:
    if array.ndim == 1 and len(array) and type(next(iter(array))) is bytes:
        return sorted(map(os.fsdecode, set(array.tolist())))
    return list(content_of(array).texts)


def _range_of(array: Any) -> str:
    if texts := _texts(array):
        return f"holds {names(texts)}"
    if not array.size or array.dtype.kind not in "biuf":
        return f"has the dtype `{array.dtype}`"
    return f"runs from {float(array.min()):.4g} to {float(array.max()):.4g}"


def _show_input(scene: Scene, site: Site | None, dataset: Any) -> Fix | None:
    sources = pipeline.inputs_of(dataset)
    name = scene.code.name_of(sources[0]) if sources else None
    if name is None and site and site.receiver and not site.function and not site.receiver.name:
        name = site.receiver.operand
    if name is None or not sources or count_of(sources[0], scene.budget, enough=1) == 0:
        return None
    code = f"for element in {name}.take(5):\n    print(element)"
    return scene.code.investigate(f"Show what reaches `{pipeline.stage_of(dataset).kind}`", code)
