"""The tensors and modules in a statement, each with the device that it is on."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from gpudoctor.probes.torch_objects import devices_of, is_tensor, is_torch, member_of
from gpudoctor.repair.code import head_of
from gpudoctor.source.site import Site

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

CPU = "cpu"
_FACTORIES = ("zeros", "ones", "empty", "full", "rand", "randn", "randint", "arange", "linspace", "eye", "tensor")
_CONVERTERS = ("from_numpy", "FloatTensor", "LongTensor", "Tensor")  # these take no device
_MOVES = ("to", "cpu", "cuda", "item", "tolist", "size", "dim", "numel", "type_as")
_NO_VALUES = ("shape", "device", "dtype", "ndim")


@dataclass(frozen=True)
class Operand:
    site: Site
    value: Any  # None for a tensor that the statement itself makes
    devices: frozenset[str]

    @property
    def is_module(self) -> bool:
        return is_torch(self.value, "Module")

    @property
    def device(self) -> str | None:
        return next(iter(self.devices)) if len(self.devices) == 1 else None

    @property
    def is_a_number(self) -> bool:
        """A CPU tensor without dimensions may meet any other."""
        return is_tensor(self.value) and self.device == CPU and self.value.ndim == 0

    @property
    def takes_a_device(self) -> bool:
        return self.value is None and self.site.callee in _FACTORIES


def statements_running(scene: Scene) -> Iterator[Site]:
    """The user's, innermost first. Of functions with one name, only the innermost one's variables are known."""
    functions: dict[str, Site | None] = {}
    for site in scene.code.stack:
        if functions.setdefault(site.function_name, site.function) == site.function:
            yield site


def operands_in(scene: Scene, statement: Site) -> list[Operand]:
    """The outermost expressions that are tensors or modules, but for those that it moves or only measures."""
    operands: list[Operand] = []
    for site in reversed(head_of(statement)):
        operand = operand_at(scene, site)
        if operand and not any(outer.site in site.ancestors() for outer in operands):
            operands.append(operand)
    return [operand for operand in reversed(operands) if operand.is_module or not _is_moved(operand.site)]


def operand_at(scene: Scene, site: Site) -> Operand | None:
    if site.callee in (*_FACTORIES, *_CONVERTERS) and site.func.text.startswith("torch."):
        is_placed = site.argument("device") or None in site.keywords or _has_a_default_device(scene)
        return None if is_placed else Operand(site, None, frozenset([CPU]))
    if site.receiver and (device := _moved_to(scene, site)):
        return Operand(site, None, frozenset([device]))
    value = _value(scene, site) if site.is_loaded else None
    if is_torch(value, "Module") and not site.called_in:
        return None
    devices = devices_of(value)
    return Operand(site, value, frozenset(devices)) if devices else None


def device_named(value: object) -> str | None:
    """As a tensor there would give it, for `"cuda"` or a `torch.device`."""
    if type(value) is not str and not is_torch(value, "device"):
        return None
    name = str(value)
    return name if name in (CPU, "meta") or ":" in name else f"{name}:0"


def _moved_to(scene: Scene, call: Site) -> str | None:
    if call.callee in ("cpu", "cuda") and not call.arguments:
        return device_named(call.callee)
    return device_named(scene.code.value(call.argument("device", 0))) if call.callee == "to" else None


def _value(scene: Scene, site: Site) -> Any:
    holder = _value(scene, site.holder) if site.attr else None
    if is_torch(holder, "Module"):
        return member_of(holder, site.attr)
    return scene.code.value(site) if isinstance(site.node, ast.Name | ast.Attribute | ast.Subscript) else None


def _is_moved(site: Site) -> bool:
    """Whether its own chain of methods moves it or only measures it, as in `x.float().cpu()` or `len(x)`."""
    while (outer := site.parent) and site in (outer.holder, outer.func) and outer != site:
        if outer.attr in (*_MOVES, *_NO_VALUES):
            return True
        site = outer
    return outer is not None and outer.callee == "len"


def _has_a_default_device(scene: Scene) -> bool:
    return any(scene.code.calls_anywhere(call) for call in ("set_default_device", "set_default_tensor_type"))
