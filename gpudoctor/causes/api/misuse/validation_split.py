"""`validation_split` is given with a pipeline, which Keras cannot split."""

from __future__ import annotations

import ast
import re
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from gpudoctor.causes.api.shared.uses import one_minus
from gpudoctor.causes.cause import Finding
from gpudoctor.core.diagnosis import Fix
from gpudoctor.core.objects import is_a
from gpudoctor.probes.pipeline import Stage, inputs_of, stage_of, stages
from gpudoctor.probes.shapes import length_of
from gpudoctor.repair.code import Code
from gpudoctor.scene.invocations import arguments_text, is_local, passed_for
from gpudoctor.source.changes import Change
from gpudoctor.source.site import Site

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

_FOR_TRAINING = ("shuffle", "repeat")
_FOR_BOTH = ("batch", "padded_batch", "map", "filter", "cache", "prefetch", "with_options")


@dataclass(frozen=True)
class _Step:
    """A stage that follows the place of the split, and the call that made it."""

    stage: Stage
    call: Site

    @property
    def source(self) -> Site:
        return self.call.func.holder

    @property
    def text(self) -> str:
        return f".{self.call.callee}{self.call.text[len(self.call.func.text) :]}"


def split_of_a_pipeline(scene: Scene) -> Finding | None:
    code, call = scene.code, scene.call
    data, share = (call.site_of("x"), call.site_of("validation_split")) if call else (None, None)
    if not (call and call.site and data and share and is_a(call.x, "DatasetV2")):
        return None
    headline = f"`validation_split` works only on arrays, and `{call.text_of('x')}` is a pipeline"
    if _reshuffles(call.x):
        note = "Split it before `shuffle`, or each epoch would validate on what others trained on."
        fix = _split_before_the_shuffle(code, call.site, data, share, call.x)
        fix = fix or _split_the_helpers_arrays(code, call.site, data, share, call.x)
        return Finding(headline, [note], [fix], set_in=share.location, probed=True)
    if not data.name or int(call.x.cardinality()) < 2:
        return Finding(headline, probed=True)
    kept = code.new_name("train_batches")
    changes = [
        call.site.precede(f"{kept} = int(len({data.text}) * ({one_minus(share)}))"),
        *_pass_both(call.site, data, f"{data.text}.take({kept})", f"{data.text}.skip({kept})"),
    ]
    return Finding(headline, fixes=[code.fix("Hold out the last batches", changes)], set_in=share.location, probed=True)


def _pass_both(fit: Site, data: Site, training: str, validation: str) -> list[Change]:
    return [
        data.replace(training),
        fit.set_argument("validation_data", validation),
        *fit.remove_arguments("validation_split"),
    ]


def _reshuffles(dataset: Any) -> bool:
    return any(stage.parameters.get("reshuffle_each_iteration", stage.kind == "shuffle") for stage in stages(dataset))


def _split_before_the_shuffle(code: Code, fit: Site, data: Site, share: Site, dataset: Any) -> Fix | None:
    """Make the later stages again for each part. The user's own pipeline keeps all its rows."""
    steps = _steps_from_the_shuffle(code, data, dataset)
    if not steps or int(inputs_of(steps[0].stage.dataset)[0].cardinality()) < 2:
        return None
    source, kept = steps[0].source, code.new_name("train_size")
    whole = source.text if source.name and _means_the_same(code, source, data) else code.new_name("unshuffled")
    texts = [_written_again(code, step, data, whole if step is steps[0] else "") for step in steps]
    if not all(texts):
        return None
    shared = [text for step, text in zip(steps, texts, strict=True) if step.stage.kind in _FOR_BOTH]
    training, validation = code.new_name("train_part"), code.new_name("validation_part")
    lines = [
        f"{kept} = int(len({whole}) * ({one_minus(share)}))",
        f"{training} = {whole}.take({kept}){''.join(texts)}",
        f"{validation} = {whole}.skip({kept}){''.join(shared)}",
    ]
    naming = f"{whole} = {ast.unparse(source.node) if len(source.text.splitlines()) > 1 else source.text}"
    changes = _pass_both(fit, data, training, validation)
    if whole != source.text and source in data.walk():
        lines.insert(0, naming)
    elif whole != source.text:
        changes += [source.precede(naming), source.replace(whole)]
    return _hold_out(code, [*changes, fit.precede("\n".join(lines))], [step.stage for step in steps])


def _split_the_helpers_arrays(code: Code, fit: Site, data: Site, share: Site, dataset: Any) -> Fix | None:
    """Call the user's `make_dataset(X, y)` once for each part of its arrays."""
    made_by, (_, *later) = code.origin(data), stages(dataset)
    arrays = _sliced_arguments(code, made_by)
    names = [name for argument in made_by.arguments for name in argument.walk(ast.Name)]
    if not arrays or None in made_by.keywords or not all(_means_the_same(code, name, data) for name in names):
        return None
    if any(stage.kind not in ("shuffle", *_FOR_BOTH) or stage.parameters.get("filename") for stage in later):
        return None
    kept = code.new_name("train_size")

    def called_with(rows: str) -> str:
        texts = {site: f"{site.operand}[{rows}]" if site in arrays else site.text for site in made_by.arguments}
        return f"{made_by.func.text}({arguments_text(made_by, texts)})"

    counting = fit.precede(f"{kept} = int(len({arrays[0].text}) * ({one_minus(share)}))")
    return _hold_out(code, [counting, *_pass_both(fit, data, called_with(f":{kept}"), called_with(f"{kept}:"))], later)


def _sliced_arguments(code: Code, call: Site) -> list[Site]:
    """Those that a helper hands to `from_tensor_slices` as they are. Empty if it slices anything else."""
    helper = code.definition(call.func) if call.callee else None
    sources = helper.calls("from_tensor_slices") if helper else []
    tensors = sources[0].argument("tensors", 0) if len(sources) == 1 else None
    if tensors is None:
        return []
    parts = [passed_for(code, replace(part, caller=call)) for part in tensors.items or [tensors]]
    return parts if all(part in call.arguments and length_of(code.value(part)) for part in parts) else []


def _hold_out(code: Code, changes: list[Change], later: list[Stage]) -> Fix | None:
    title, doubts = "Hold out the last rows, before they are shuffled", _doubts(later)
    return code.fix(title, changes, consequences=doubts, grade="guess" if doubts else "likely")


def _steps_from_the_shuffle(code: Code, data: Site, dataset: Any) -> list[_Step]:
    """From the first `shuffle` on. Empty unless the source shows each, and each can be made once for either part."""
    steps: list[_Step] = []
    while _reshuffles(dataset):
        step = _Step(stage_of(dataset), code.origin(steps[0].source if steps else data))
        kind = step.stage.kind
        caches_on_disk = kind == "cache" and step.call.arguments
        if step.call.callee != kind or kind not in (*_FOR_TRAINING, *_FOR_BOTH) or caches_on_disk:
            return []
        steps.insert(0, step)
        dataset = inputs_of(dataset)[0]
    repeats_its_rows = any(stage.kind == "repeat" for stage in stages(dataset))
    return [] if repeats_its_rows else steps


def _written_again(code: Code, step: _Step, use: Site, source: str) -> str:
    """The step's code at the use, with `source` for the pipeline that it was called on. Empty if a value is gone."""
    names = [name for argument in step.call.arguments for name in argument.walk(ast.Name)]
    moved = {name.text for name in names if not _means_the_same(code, name, use)}
    if source and moved == {step.source.name}:  # as in `ds = ds.shuffle(len(ds))`
        return re.sub(rf"(?<![\w.]){step.source.name}\b(?!=)", source, step.text)
    return "" if moved else step.text


def _means_the_same(code: Code, name: Site, use: Site) -> bool:
    function = name.function
    if function and isinstance(function.node, ast.Lambda) and name.text in function.parameters:
        return True
    if function != use.function and (is_local(name.text, name) or is_local(name.text, use)):
        return False
    return code.sources(name, name.text) == code.sources(use, name.text)


def _doubts(later: list[Stage]) -> list[str]:
    """What may have been meant for the training rows alone."""
    doubts = []
    if any("Random" in op for stage in later for op in stage.ops):
        doubts.append("passes the validation rows through the random `map` too")
    if any(stage.parameters.get("drop_remainder") for stage in later):
        doubts.append("drops the validation rows that do not fill a batch")
    return doubts
