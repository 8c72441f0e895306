"""The CPU tensors that would fail next, once the failed statement gives its result on the device."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from gpudoctor.causes.device.mixed.operands import CPU, Operand, operand_at
from gpudoctor.probes.torch_objects import is_tensor
from gpudoctor.source.site import Site, site_of

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

_LEAVING_THE_DEVICE = ("cpu", "numpy", "item", "tolist", "to")
_MEASURES = ("size", "dim", "numel", "cuda")
_NO_OPS = ("print", "zip", "append")


@dataclass
class _Results:
    """What will be on the device, at one point in the statements that follow the failure."""

    modules: set[str]  # whose calls give a result
    variables: set[str | None] = field(default_factory=set)

    def include(self, site: Site) -> bool:
        if site.callee and site.func.text in self.modules:
            return True
        if site.receiver:
            return site.callee not in _LEAVING_THE_DEVICE and self.include(site.receiver)
        return site.name in self.variables

    def pass_through(self, statement: Site, is_the_failed_one: bool) -> None:
        value = statement.at(statement.node.value) if isinstance(statement.node, ast.Assign) else None
        if value is not None and (self.include(value) or (is_the_failed_one and not value.receiver)):
            self.variables |= _names_stored(statement)
        else:
            self.variables -= _names_stored(statement)


def met_later(scene: Scene, statement: Site, operands: list[Operand]) -> Iterator[Operand]:
    """The CPU tensors that meet the failed statement's result next, as the labels meet the outputs in the loss."""
    results = _Results({operand.site.text for operand in operands if operand.is_module})
    seen = {operand.site for operand in operands}
    rebound: set[str | None] = set()  # today's values say nothing of these
    for later in [statement, *_following(scene, statement)]:
        for side in _beside_a_result(later, results):
            is_rebound = any(name.name in rebound for name in side.walk(ast.Name))
            if not is_rebound and seen.isdisjoint(side.walk()) and (tensor := _on_the_cpu(scene, side)):
                yield tensor
        results.pass_through(later, is_the_failed_one=later == statement)
        rebound |= _names_stored(later)


def _following(scene: Scene, statement: Site) -> list[Site]:
    block = statement.block if statement.parent else [site_of(later) for later in scene.code.unfinished]
    return block[block.index(statement) + 1 :] if statement in block else []


def _beside_a_result(statement: Site, results: _Results) -> Iterator[Site]:
    for sides in _meetings(statement):
        if any(map(results.include, sides)):
            yield from (side for side in sides if not results.include(side))


def _names_stored(statement: Site) -> set[str | None]:
    return {site.name for site in statement.walk(ast.Name) if site.is_stored}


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
