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
    """`dataset` is the whole pipeline. None unless one call clearly made this stage."""
    name = code.name_of(dataset)
    binding = code.binding(name) if name else None
    starts = [assigned_to(binding, name) or binding] if name and binding else code.stack
    calls = list(dict.fromkeys(call for start in starts for call in code.upstream(start, stage.kind))) or code.calls(
        stage.kind
    )
    fitting = [call for call in calls if _could_make(code, call, stage)]
    sources = pipeline.inputs_of(stage.dataset)
    fitting = [site for site in fitting if sources and code.value(site.receiver) is sources[0]] or fitting
    twins = [
        other_stage
        for other_stage in pipeline.stages(dataset)
        if other_stage.kind == stage.kind and any(_could_make(code, call, other_stage) for call in fitting)
    ]
    if len(fitting) == 1:
        return fitting[0]
    if len(fitting) != len(twins):
        return None
    in_order = sorted(fitting, key=lambda site: (site.statement.order, site.node.end_lineno, site.node.end_col_offset))
    return next(
        (call for call, other_stage in zip(in_order, twins, strict=True) if other_stage.dataset is stage.dataset), None
    )


def _could_make(code: Code, call: Site, stage: Stage) -> bool:
    leading = next((name for name in _LEADING_ARGUMENTS if name in stage.parameters), None)
    value = code.value(call.argument(leading, 0)) if leading else None
    return leading is None or type(value) is not int or value == stage.parameters[leading]
