"""Move what was left on the CPU to the device that the rest is on."""

from __future__ import annotations

import ast
from typing import TYPE_CHECKING

from gpudoctor.causes.device.mixed.next_operands import met_later
from gpudoctor.causes.device.mixed.operands import CPU, Operand, device_named
from gpudoctor.causes.shared.loop_fixes import loop_fix
from gpudoctor.core.diagnosis import Fix
from gpudoctor.core.objects import attribute
from gpudoctor.core.wording import names
from gpudoctor.probes.torch_objects import is_tensor
from gpudoctor.scene.training_loops import steppers
from gpudoctor.source.changes import Change, Insert
from gpudoctor.source.site import Site

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

_LENGTHS = ("len", "lens", "length", "lengths")  # `pack_padded_sequence` wants them on the CPU


def move_to_the_device(scene: Scene, statement: Site, operands: list[Operand]) -> Fix | None:
    """Move operands from the CPU to the one other device. Between two GPUs, the choice is the user's."""
    devices = {device for operand in operands for device in operand.devices} - {CPU}
    behind = list(filter(_is_left_behind, operands))
    if len(devices) != 1 or not behind or not all(operand.device for operand in operands):
        return None
    device = _spelt(scene, statement, devices.pop(), operands)
    if device is None or any(_must_stay(statement, operand) for operand in behind):
        return None
    changes: list[Change | None] = []
    for operand in [*behind, *met_later(scene, statement, operands)]:
        changes += [_move_module(scene, operand, device)] if operand.is_module else _move_data(operand, device)
    moved = names(dict.fromkeys(operand.site.text for operand in behind), 3)
    return loop_fix(scene, f"Move {moved} to `{device}`", changes)


def _is_left_behind(operand: Operand) -> bool:
    return CPU in operand.devices and operand.site.text.rpartition("_")[2] not in _LENGTHS


def _spelt(scene: Scene, statement: Site, device: str, operands: list[Operand]) -> str | None:
    """The device as the notebook names it. Inside a module it is an input's, so that the module can still be moved."""
    tensors_there = [operand.site for operand in operands if operand.device == device and is_tensor(operand.value)]
    tensor = next((site.name for site in tensors_there if site.name), None)
    variable = _variable_for(scene, device)
    if device == "meta" and not variable:
        return None  # weights that were never loaded, and no choice of the user's
    if tensor and (statement.function_name == "forward" or not variable):
        return f"{tensor}.device"
    return variable or f'"{device}"'


def _variable_for(scene: Scene, device: str) -> str | None:
    variables = scene.namespace.items()
    return next((name for name, value in variables if "dev" in name.lower() and device_named(value) == device), None)


def _must_stay(statement: Site, operand: Operand) -> bool:
    """Whether a copy would take a change or a gradient meant for the tensor itself, or undo the user's move."""
    site, parent = operand.site, operand.site.parent
    is_added_to = isinstance(statement.node, ast.AugAssign) and statement.text.startswith(site.text)
    is_written_into = parent is not None and (parent.is_stored or parent.attr.endswith("_"))
    is_a_weight = is_tensor(operand.value) and operand.value.requires_grad and operand.value.is_leaf
    return not operand.is_module and (is_added_to or is_written_into or is_a_weight or site.callee in ("to", "cpu"))


def _move_module(scene: Scene, module: Operand, device: str) -> Change | None:
    """Move it right after it is made, if the device is known by then. That is in place, so its optimizer fits."""
    code, name = scene.code, scene.code.name_of(module.value)
    is_global = device.startswith('"') or device in scene.namespace
    if not (name and is_global) or any(attribute(stepper, "state") for stepper in steppers(scene)):
        return None  # an optimizer's state would stay behind
    binding = code.binding(name)
    if binding is None or not isinstance(binding.node, ast.Assign):
        return None
    is_known = all(writer < binding.statement for writer in code.history.writers(device))
    return Insert(f"{name}.to({device})", after=binding.statement if is_known else None)


def _move_data(operand: Operand, device: str) -> list[Change | None]:
    site, value = operand.site, operand.value
    if operand.takes_a_device:
        return [site.set_argument("device", device)]
    if value is None or is_tensor(value):
        return [*site.wrap("", f".to({device})")]
    if type(value) is dict and all(map(is_tensor, value.values())):
        return [*site.wrap(f"{{key: tensor.to({device}) for key, tensor in ", ".items()}")]
    return [None]
