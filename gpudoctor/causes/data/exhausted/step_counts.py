"""`steps_per_epoch` or the like asks for no batch, or for more than the data has."""

from __future__ import annotations

from typing import TYPE_CHECKING

from gpudoctor.causes.cause import Finding
from gpudoctor.core.objects import is_a
from gpudoctor.probes.counts import counted, shortage_in
from gpudoctor.scene.keras_call import STEP_COUNTS, KerasCall

if TYPE_CHECKING:
    from gpudoctor.repair.code import Code
    from gpudoctor.scene.scene import Scene
    from gpudoctor.source.site import Site


def find_wrong_steps(scene: Scene, call: KerasCall) -> Finding | None:
    for argument in STEP_COUNTS:
        site = call.site_of(argument)
        if site is None or call.site is None or not is_a(call.arguments.get(argument), "int", "integer"):
            continue
        origin = scene.code.origin(site)
        if int(call.arguments[argument]) == 0:
            return _no_steps(scene.code, argument, origin)
        if finding := _too_many_steps(scene, call, argument, origin):
            return finding
    return None


def _no_steps(code: Code, argument: str, origin: Site) -> Finding:
    fix = code.fix("Run at least one step", origin.wrap("max(1, ", ")"))
    evidence = [] if origin.text == "0" else [f"`{origin.text}` rounds down to 0."]
    return Finding(f"`{argument}` is 0, so no batch is read", evidence, [fix], origin.location, probed=True)


def _too_many_steps(scene: Scene, call: KerasCall, argument: str, origin: Site) -> Finding | None:
    code, data = scene.code, STEP_COUNTS[argument]
    steps, dataset, data_site = int(call.arguments[argument]), call.arguments.get(data), call.site_of(data)
    epochs = call.arguments.get("epochs", 1) if argument == "steps_per_epoch" else 1
    shortage = shortage_in(dataset, scene.budget, steps * epochs) if is_a(dataset, "DatasetV2") else None
    if not shortage or shortage.total == steps or data_site is None or call.site is None:
        return None
    headline = f"`{call.text_of(data)}` has {counted(shortage.total, dataset)}, but `{argument}` asks for {steps}"
    once, endless = code.fix("Read the data once in each pass", call.site.remove_arguments(argument)), None
    if epochs > 1:
        headline += f" in each of {epochs} epochs"
        endless = code.fix("Repeat the data", data_site.replace(f"{data_site.operand}.repeat()"))
    fixes = [once, endless] if steps > shortage.total else [endless, once]
    return Finding(headline, [f"{shortage}."], fixes, origin.location, probed=True)
