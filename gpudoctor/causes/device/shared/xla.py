"""Find where XLA was turned on, and turn it off."""

from __future__ import annotations

from typing import TYPE_CHECKING

from gpudoctor.core.diagnosis import Fix
from gpudoctor.core.objects import attribute
from gpudoctor.scene.remaining import calls_to_come
from gpudoctor.source.changes import Change, Insert
from gpudoctor.source.site import Site

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

_STEPS = {"fit": "train", "evaluate": "test", "predict": "predict"}


def switches(scene: Scene) -> list[Site]:
    """The `jit_compile` arguments that are on. A function's own counts only if it was running, when any was."""
    functions, compiles = (_turned_on(scene, callee) for callee in ("function", "compile"))
    running = {site.statement for site in scene.code.stack}
    at_fault = [switch for switch in functions if switch.statement in running or _is_named(scene, switch)] or functions
    return [*compiles[-1:], *at_fault] if scene.call else at_fault or compiles


def _turned_on(scene: Scene, callee: str) -> list[Site]:
    calls = calls_to_come(scene.code, callee)
    arguments = (call.argument("jit_compile") or call.argument("experimental_compile") for call in calls)
    return [argument for argument in arguments if argument and scene.code.value(argument, True) is not False]


def _is_named(scene: Scene, switch: Site) -> bool:
    return f"__inference_{getattr(switch.statement.node, 'name', None)}_" in scene.report.text


def model_uses_xla(scene: Scene) -> bool:
    return scene.call is not None and attribute(scene.call.model, "jit_compile") is True


def without_xla(scene: Scene) -> Fix | None:
    code, call, sites = scene.code, scene.call, switches(scene)
    changes: list[Change] = [site.replace("False") for site in sites]
    if call and model_uses_xla(scene) and not any(site.parent and site.parent.callee == "compile" for site in sites):
        compiles, name = code.calls("compile"), code.name_of(call.model)
        if compiles and not any(code.history.mentioning(f"{name}.jit_compile")):
            changes.append(compiles[-1].set_argument("jit_compile", "False"))
        elif name and call.method in _STEPS:
            changes.append(
                Insert(f"{name}.jit_compile = False\n{name}.make_{_STEPS[call.method]}_function(force=True)")
            )
    return code.fix("Turn XLA off and run again", changes, consequences=["runs without XLA, which may be slower"])
