"""Move what was left on the CPU to the device that the rest is on."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import TYPE_CHECKING

from gpudoctor.causes.device.mixed.operands import CPU, Operand, device_named, operand_at
from gpudoctor.causes.shared.loop_fixes import loop_fix
from gpudoctor.core.diagnosis import Fix
from gpudoctor.core.objects import attribute
from gpudoctor.core.wording import names
from gpudoctor.probes.torch_objects import is_tensor
from gpudoctor.scene.training_loops import steppers
from gpudoctor.source.changes import Change, Insert
from gpudoctor.source.site import Site, site_of

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

_LENGTHS = ("len", "lens", "length", "lengths")  # `pack_padded_sequence` wants them on the CPU
_LEAVING_THE_DEVICE = ("cpu", "numpy", "item", "tolist", "to")
_MEASURES = ("size", "dim", "numel", "cuda")
_NO_OPS = ("print", "zip", "append")


def move_to_the_device(scene: Scene, statement: Site, operands: list[Operand]) -> Fix | None:
    """Only from the CPU to the one other device. Between two GPUs, the choice is the user's."""
    devices = {device for operand in operands for device in operand.devices} - {CPU}
    on_the_cpu = (operand for operand in operands if CPU in operand.devices)
    behind = [operand for operand in on_the_cpu if operand.site.text.rpartition("_")[2] not in _LENGTHS]
    if len(devices) != 1 or not behind or not all(operand.device for operand in operands):
        return None
    device = _spelt(scene, statement, devices.pop(), operands)
    if device is None or any(_must_stay(statement, operand) for operand in behind):
        return None
    changes = [
        change
        for operand in [*behind, *_met_later(scene, statement, operands)]
        for change in ([_move_module(scene, operand, device)] if operand.is_module else _move_data(operand, device))
    ]
    moved = names(dict.fromkeys(operand.site.text for operand in behind), 3)
    return loop_fix(scene, f"Move {moved} to `{device}`", changes)


def _spelt(scene: Scene, statement: Site, device: str, operands: list[Operand]) -> str | None:
    """As the notebook names it. Inside a module it is an input's, so that the module can still be moved."""
    there = [each.site.name for each in operands if each.device == device and is_tensor(each.value) and each.site.name]
    chosen = [
        name for name, value in scene.namespace.items() if "dev" in name.lower() and device_named(value) == device
    ]
    if device == "meta" and not chosen:
        return None  # weights that were never loaded, and no choice of the user's
    if there and (statement.function_name == "forward" or not chosen):
        return f"{there[0]}.device"
    return chosen[0] if chosen else f'"{device}"'


def _must_stay(statement: Site, operand: Operand) -> bool:
    """A copy would take a change or a gradient that is meant for the tensor itself, or undo the user's own move."""
    site, parent = operand.site, operand.site.parent
    is_added_to = isinstance(statement.node, ast.AugAssign) and statement.text.startswith(site.text)
    is_written_into = parent is not None and (parent.is_stored or parent.attr.endswith("_"))
    is_a_weight = is_tensor(operand.value) and operand.value.requires_grad and operand.value.is_leaf
    return not operand.is_module and (is_added_to or is_written_into or is_a_weight or site.callee in ("to", "cpu"))


def _move_module(scene: Scene, module: Operand, device: str) -> Change | None:
    """Right after it is made, if the device is known by then. It moves in place, so its optimizer still fits."""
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


def _met_later(scene: Scene, statement: Site, operands: list[Operand]) -> Iterator[Operand]:
    """The CPU tensors that meet the failed statement's result next, as the labels meet the outputs in the loss."""
    block = statement.block if statement.parent else [site_of(later) for later in scene.code.unfinished]
    following = block[block.index(statement) + 1 :] if statement in block else []
    modules = {operand.site.text for operand in operands if operand.is_module}
    seen = {operand.site for operand in operands}
    results: set[str | None] = set()
    rebound: set[str | None] = set()  # today's values say nothing of these

    def is_a_result(site: Site) -> bool:
        if site.callee and site.func.text in modules:
            return True
        if site.receiver:
            return site.callee not in _LEAVING_THE_DEVICE and is_a_result(site.receiver)
        return site.name in results

    for later in [statement, *following]:
        for sides in _meetings(later):
            others = [
                side
                for side in sides
                if not seen.intersection(side.walk())
                and not {name.name for name in side.walk(ast.Name)} & rebound
                and not is_a_result(side)
            ]
            yield from (
                tensor for side in others if any(map(is_a_result, sides)) and (tensor := _on_the_cpu(scene, side))
            )
        stored = {site.name for site in later.walk(ast.Name) if site.is_stored}
        value = later.at(later.node.value) if isinstance(later.node, ast.Assign) else None
        stays_there = value is not None and (is_a_result(value) or (later == statement and not value.receiver))
        results = results | stored if stays_there else results - stored
        rebound |= stored


def _on_the_cpu(scene: Scene, site: Site) -> Operand | None:
    """A CPU tensor, or a slice or method of one, such as `y.float()`."""
    root = site
    while root.callee not in _LEAVING_THE_DEVICE and (root.receiver or isinstance(root.node, ast.Subscript)):
        root = root.receiver or root.holder
    operand = operand_at(scene, root) if root.name and not site.calls(*_MEASURES) else None
    is_left = operand and operand.device == CPU and is_tensor(operand.value) and not operand.is_a_number
    return Operand(site, None, frozenset([CPU])) if is_left else None


def _meetings(statement: Site) -> Iterator[list[Site]]:
    """The arguments of each call, and the sides of each sum or comparison."""
    for site in statement.walk((ast.Call, ast.BinOp, ast.Compare)):
        if not isinstance(site.node, ast.Call):
            yield [site.at(node) for node in ast.iter_child_nodes(site.node) if isinstance(node, ast.expr)]
        elif site.callee not in _NO_OPS:
            yield [*site.arguments, *filter(None, [site.receiver if site.callee == "eq" else None])]
