"""Why a pipeline or an array is empty, and how to fill it."""

from __future__ import annotations

import ast
import difflib
import os
from typing import TYPE_CHECKING, Any

from gpudoctor.causes.cause import Finding
from gpudoctor.core.diagnosis import Fix
from gpudoctor.core.objects import is_a
from gpudoctor.core.wording import count, listing, names
from gpudoctor.probes import pipeline
from gpudoctor.probes.contents import content_of
from gpudoctor.probes.counts import Shortage, batch_size_of, count_of
from gpudoctor.probes.shapes import length_of
from gpudoctor.scene.stage_sites import site_of_stage
from gpudoctor.source.site import Site, site_of
from gpudoctor.source.usage import base_name

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene


def empty_pipeline(scene: Scene, dataset: Any, shortage: Shortage) -> Finding:
    code, stage = scene.code, shortage.stage
    name = code.name_of(dataset)
    site = site_of_stage(code, stage, dataset)
    headline = f"{f'`{name}`' if name else 'The pipeline'} is empty: {shortage}"
    evidence: list[str] = []
    fix, amount = None, site and site.argument("count", 0)
    if site and amount and stage.kind == "skip":
        evidence, fix = _counted_in_samples(scene, site, shortage)
    elif amount and stage.kind == "take" and not isinstance((origin := code.origin(amount)).node, ast.Constant):
        evidence = [f"`{origin.text}` rounds down to 0."]
        fix = code.fix("Take at least one element and run again", origin.wrap("max(1, ", ")"))
    elif site and (flag := site.argument("drop_remainder", 1)) and stage.kind.endswith("batch"):
        fix = code.fix("Keep the last, smaller batch and run again", flag.replace("False"))
    elif site and stage.kind == "filter":
        predicate = site.argument("predicate", 0)
        arrays = [leaf for leaf in pipeline.leaves(pipeline.source_arrays(stage.dataset)) if leaf is not None]
        evidence = [f"Component {index} of the source {_range_of(array)}." for index, array in enumerate(arrays[:4])]
        fix = _respell(scene, predicate and (code.definition(predicate) or predicate), arrays)
    elif site and not pipeline.inputs_of(stage.dataset) and (emptied := empty_array(scene, site, headline)):
        return emptied
    elif site is None and (windows := code.calls("timeseries_dataset_from_array")):
        rows, length = (
            length_of(code.value(windows[-1].argument("data", 0))),
            code.value(windows[-1].argument("sequence_length", 2)),
        )
        if rows is not None and type(length) is int and rows <= length:
            headline = f"{headline.partition(':')[0]}: {count(rows, 'row')} are too few for windows of {length}"
            return Finding(
                headline,
                remedies=["Start this part of the series earlier, or shorten the windows."],
                set_in=windows[-1].location,
                probed=True,
            )
    evidence.append("`repeat()` would not help, as there is nothing to repeat.")
    return Finding(
        headline,
        evidence,
        [fix or _show_input(scene, site, stage.dataset)],
        site.location if site else None,
        probed=True,
        remedies=[] if fix else ["Change the step that leaves nothing, or give it more data."],
    )


def _counted_in_samples(scene: Scene, site: Site, shortage: Shortage) -> tuple[list[str], Fix | None]:
    """`take` and `skip` after `batch` count batches. Every split of that pipeline is changed together."""
    code, source = scene.code, pipeline.inputs_of(shortage.stage.dataset)[0]
    size, skipped = batch_size_of(source), shortage.stage.parameters["count"]
    if not size or not shortage.received or not shortage.received < skipped < shortage.received * size:
        return [], None
    root = site
    while root.receiver:
        root = root.receiver
    statements = [site.statement] if site.function else code.history.mentioning(base_name(root.node) or site.text)
    calls = [
        call
        for statement in statements
        if isinstance(statement.node, ast.Assign) or statement is site.statement
        for call in site_of(statement).calls("take", "skip")
    ]
    amounts = [
        (call, amount)
        for call in calls
        if call.text.startswith(root.text)
        and (amount := call.argument("count", 0))
        and code.value(amount) not in (1, -1)
    ]
    values = [code.value(amount) for _, amount in amounts]
    if all(type(value) is int and value % size == 0 for value in values):
        changes = [
            amount.replace(f"{amount.text if amount.text.isdigit() else amount.operand} // {size}")
            for _, amount in amounts
        ]
    else:
        first = [site.receiver for site, _ in amounts if site.receiver and site.receiver.callee not in ("take", "skip")]
        last = [site for site, _ in amounts if not any(other.receiver == site for other, _ in amounts)]
        changes = [change for site in first for change in site.wrap("", ".unbatch()")]
        changes += [change for site in last for change in site.wrap("", f".batch({size})")]
    evidence = [f"After `batch({size})`, `take` and `skip` count batches, but {skipped} is a number of samples."]
    has_leaked = False
    if any(site.callee == "take" for site, _ in amounts):
        has_leaked = scene.has_trained
        evidence.append("`take` kept every batch, so a model trained on that part has seen the held-out samples too.")
    leak = "the model has trained on samples that would now be held out" * has_leaked
    return evidence, code.fix("Split by samples and run again", changes, needs_restart=leak)


def empty_array(scene: Scene, site: Site, headline: str) -> Finding | None:
    """Go back to the first variable that has no rows."""
    code = scene.code
    variables = [
        (other_site, code.value(other_site))
        for other_site in code.upstream(site)
        if other_site.name and other_site.is_loaded
    ]
    empty = [site for site, value in variables if length_of(value) == 0]
    made = code.origin(empty[-1] if empty else site)
    if made.calls("glob", "iglob", "rglob", "listdir"):
        return None  # a wrong path
    sources = {part.text: value for part in made.walk() if (value := code.value(part)) is not None and length_of(value)}
    used = [(text, value) for text, value in sources.items() if is_a(value, "Series", "ndarray")]
    evidence = [f"`{made.text}` gives no rows."] if len(made.text) < 100 and made != site else []
    evidence += [f"`{text}` has {count(length_of(value) or 0, 'row')}." for text, value in list(sources.items())[:1]]
    if made.walk(ast.Compare):
        evidence += [f"`{text}` {_range_of(value)}." for text, value in used[:3]]
    return Finding(
        headline,
        evidence,
        [_respell(scene, made, [value for _, value in used])],
        made.location,
        probed=True,
        remedies=["Change the condition or the slice that leaves no rows."],
    )


def _respell(scene: Scene, condition: Site | None, arrays: list[Any]) -> Fix | None:
    """A comparison with a text that the data spells a little differently."""
    held = {text.strip().lower(): text for array in arrays for text in _texts(array)}
    tests = [*condition.walk(ast.Compare), *condition.calls("equal", "isin")] if condition else []
    for part in (part for test in tests for part in test.walk()):
        value = scene.code.value(part)
        is_key = part.parent and isinstance(part.parent.node, ast.Subscript)
        if type(value) is str and not is_key and value not in held.values():
            close = difflib.get_close_matches(value.strip().lower(), held, 2, 0.75)
            close = close or [name for name in held if name.startswith(value.lower()) or value.lower().startswith(name)]
            if len(close) == 1 or value.strip().lower() in close:
                title = f"Compare with `{held[close[0]]}`, as the data spells it"
                return scene.code.fix(title, scene.code.origin(part).replace(repr(held[close[0]])))
    return None


def _texts(array: Any) -> list[str]:
    if array.ndim == 1 and len(array) and type(next(iter(array))) is bytes:
        return sorted(map(os.fsdecode, set(array.tolist())))
    return list(content_of(array).texts)


def _range_of(array: Any) -> str:
    if texts := _texts(array):
        return f"holds {names(texts)}"
    if not array.size or array.dtype.kind not in "biuf":
        return f"has the dtype `{array.dtype}`"
    return f"runs from {listing([f'{float(array.min()):.4g}', f'{float(array.max()):.4g}'], last_word='to')}"


def _show_input(scene: Scene, site: Site | None, dataset: Any) -> Fix | None:
    sources = pipeline.inputs_of(dataset)
    name = scene.code.name_of(sources[0]) if sources else None
    if name is None and site and site.receiver and not site.function and not site.receiver.name:
        name = site.receiver.operand
    if name is None or not sources or count_of(sources[0], scene.budget, enough=1) == 0:
        return None
    code = f"for element in {name}.take(5):\n    print(element)"
    return scene.code.investigate(f"Show what reaches `{pipeline.stage_of(dataset).kind}`", code)
