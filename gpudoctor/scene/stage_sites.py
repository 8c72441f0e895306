"""Find the call in the user's source that made a stage of a live pipeline."""

from __future__ import annotations

from typing import Any

from gpudoctor.probes import pipeline
from gpudoctor.probes.pipeline import Stage
from gpudoctor.repair.code import Code
from gpudoctor.source.site import Site
from gpudoctor.source.trace import assigned_to

_LEADING_ARGUMENTS = ("batch_size", "count", "size")


def site_of_stage(code: Code, stage: Stage, dataset: Any) -> Site | None:
    """The call that made a stage, if one clearly did. `dataset` is the whole pipeline."""
    calls = _calls_behind(code, dataset, stage.kind) or code.calls(stage.kind)
    fitting = [call for call in calls if _could_make(code, call, stage)]
    if sources := pipeline.inputs_of(stage.dataset):
        fitting = [call for call in fitting if code.value(call.receiver) is sources[0]] or fitting
    return fitting[0] if len(fitting) == 1 else _by_order(code, stage, dataset, fitting)


def _calls_behind(code: Code, dataset: Any, callee: str) -> list[Site]:
    """The calls that go into the pipeline's variable, or into the running statements if it has none."""
    name = code.name_of(dataset)
    binding = code.binding(name) if name else None
    starts = [assigned_to(binding, name) or binding] if name and binding else code.stack
    return list(dict.fromkeys(call for start in starts for call in code.upstream(start, callee)))


def _by_order(code: Code, stage: Stage, dataset: Any, calls: list[Site]) -> Site | None:
    """Pair the calls with the stages that they could have made, if there are as many of each."""
    same_kind = (other for other in pipeline.stages(dataset) if other.kind == stage.kind)
    lookalikes = [other for other in same_kind if any(_could_make(code, call, other) for call in calls)]
    if len(calls) != len(lookalikes):
        return None
    in_order = sorted(calls, key=lambda call: (call.statement.order, call.node.end_lineno, call.node.end_col_offset))
    pairs = zip(in_order, lookalikes, strict=True)
    return next((call for call, other in pairs if other.dataset is stage.dataset), None)


def _could_make(code: Code, call: Site, stage: Stage) -> bool:
    leading = next((name for name in _LEADING_ARGUMENTS if name in stage.parameters), None)
    value = code.value(call.argument(leading, 0)) if leading else None
    return leading is None or type(value) is not int or value == stage.parameters[leading]
