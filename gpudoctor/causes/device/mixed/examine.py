"""Say which tensor or module is where."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from gpudoctor.causes.cause import Finding
from gpudoctor.causes.device.mixed.operands import CPU, Operand, operands_in, statements_running
from gpudoctor.causes.device.mixed.to_the_device import move_to_the_device
from gpudoctor.causes.device.mixed.to_the_host import copy_to_the_host
from gpudoctor.core.objects import attribute
from gpudoctor.core.wording import names
from gpudoctor.probes.torch_objects import devices_of, is_torch

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene


def examine_meeting(scene: Scene) -> Finding | None:
    """Find operands on different devices, from the outside in: a batch is best moved where it enters the model."""
    for statement in reversed(list(statements_running(scene))):
        operands = [operand for operand in operands_in(scene, statement) if not operand.is_a_number]
        if statement != scene.code.stack[0]:
            operands = _entering_a_module(scene, operands)
        if len({operand.device for operand in operands if operand.device}) > 1:
            fix = None if scene.report.through_keras else move_to_the_device(scene, statement, operands)
            return Finding(_whereabouts(_places(operands)), fixes=[fix], probed=True)
    return _split_model(scene)


def examine_reading(scene: Scene) -> Finding | None:
    """Find the tensors that NumPy cannot read."""
    statement = next(statements_running(scene), None)
    away = [operand for operand in operands_in(scene, statement) if operand.devices != {CPU}] if statement else []
    if statement is None or not away:
        return None
    headline = f"{_whereabouts(_places(away))}, and NumPy reads only the CPU's memory"
    return Finding(headline, fixes=[copy_to_the_host(scene, statement, away)], probed=True)


def _places(operands: list[Operand]) -> list[tuple[str, frozenset[str]]]:
    return [(operand.site.text, operand.devices) for operand in operands]


def _whereabouts(places: Iterable[tuple[str, Iterable[str]]]) -> str:
    groups: dict[str, dict[str, None]] = {}
    for name, devices in places:
        groups.setdefault(names(sorted(devices)), {})[name] = None
    return ", but ".join(
        f"{names(group, 4)} {'is' if len(group) == 1 else 'are'} on {devices}" for devices, group in groups.items()
    )


def _entering_a_module(scene: Scene, operands: list[Operand]) -> list[Operand]:
    """A module and its inputs, if they really reached it on another device."""
    for module in (operand for operand in operands if operand.is_module and operand.device):
        if _devices_given_to(scene, module.value) - module.devices:
            return [operand for operand in operands if module.site.called_in in [*operand.site.ancestors()]]
    return []


def _devices_given_to(scene: Scene, module: Any) -> set[str]:
    calls = (frame.f_locals for frame in scene.frames if frame.f_code.co_name == "_call_impl")
    own = next((variables for variables in calls if variables.get("self") is module), {})
    arguments = [*own.get("args", ()), *own.get("kwargs", {}).values()]
    return {device for value in arguments for device in devices_of(value)}


def _split_model(scene: Scene) -> Finding | None:
    """The finding for a model with a layer on another device, as after a new head was put on it."""
    running = [value for value in scene.locals_named("self") if is_torch(value, "Module")]
    if not running or len(devices_of(running[-1])) < 2:
        return None
    name = scene.code.name_of(running[-1]) or type(running[-1]).__name__
    layers = attribute(running[-1], "_modules", {})
    places = [(f"{name}[{key}]" if key.isdigit() else f"{name}.{key}", devices_of(layers[key])) for key in layers]
    return Finding(
        _whereabouts(place for place in places if place[1]),
        remedies=["Call `.to(device)` on the model after its last layer has been added."],
        probed=True,
    )
