"""Sizes that two parts of a hand-built model must share: a residual's width, the positions, a decoder's state."""

from __future__ import annotations

import ast

from gpudoctor.causes.cause import Finding
from gpudoctor.core.diagnosis import Fix
from gpudoctor.probes.layers import RECURRENT
from gpudoctor.probes.shapes import shape_of
from gpudoctor.repair.code import Code
from gpudoctor.scene.operands import Operand, Operation
from gpudoctor.scene.splits import parts_of
from gpudoctor.source.site import Site

_SIZED = {"Dense": "units", "Conv1D": "filters", "Conv2D": "filters", "Conv3D": "filters"}


def shared_size(code: Code, operation: Operation) -> Fix | None:
    pairs = ((operation.left, operation.right), (operation.right, operation.left))
    return next(filter(None, (repair(code, *pair) for repair in (_positions, _residual) for pair in pairs)), None)


def _positions(code: Code, tokens: Operand, positions: Operand) -> Fix | None:
    if len(tokens.shape) != 3 or len(positions.shape) < 2 or tokens.shape[2] != positions.shape[-1]:
        return None
    steps, counted = tokens.shape[1], positions.shape[-2]
    ranges = code.upstream(positions.site, "range", "arange")
    limits = [site.argument("limit", 1) or site.argument("stop") or site.argument("start", 0) for site in ranges]
    changes = [
        code.origin(limit).replace(str(steps)) for limit in limits if limit and steps and code.value(limit) == counted
    ]
    return code.fix(f"Count {steps} positions", changes)


def _residual(code: Code, shortcut: Operand, block: Operand) -> Fix | None:
    """The last layer with weights of a block in the user's own layer must give the width of the block's input."""
    owner = next((around for around in block.site.ancestors() if isinstance(around.node, ast.ClassDef)), None)
    is_residual = shortcut.site.name and any(site.name == shortcut.site.name for site in code.upstream(block.site))
    if not owner or not is_residual or shortcut.shape[1:-1] != block.shape[1:-1]:
        return None
    units, width = _last_units(code, block, owner), shortcut.shape[-1]
    if not units or not width or code.value(units) != block.shape[-1]:
        return None
    return code.fix(f"Give the block its input's width, {width}", code.origin(units).replace(str(width)))


def _last_units(code: Code, block: Operand, owner: Site) -> Site | None:
    """The width of the last layer that the block applies, or else of the last `Dense` in its class."""
    applied = (code.origin(call.func) for call in code.upstream(block.site) if call.callee)
    makers = [maker for maker in applied if maker.callee in _SIZED] or owner.calls("Dense")[::-1]
    return makers[0].argument(_SIZED[makers[0].callee], 0) if makers else None


def other_state(code: Code) -> Finding | None:
    """A recurrent layer that starts from states of another width than its own."""
    for call in (call for call in code.calls() if call.argument("initial_state") and isinstance(call.node, ast.Call)):
        states = call.argument("initial_state")
        state = shape_of(code.value(next(iter(parts_of(code, states)), states)))
        maker = code.origin(call.func)
        units = maker.argument("units", 0) if maker.callee in RECURRENT else None
        if state and units and type(own := code.value(units)) is int and own != state[-1]:
            return Finding(
                f"This `{maker.callee}` has {own} units, but its `initial_state` is {state[-1]} wide",
                fixes=[code.fix(f"Give it {state[-1]} units", units.replace(str(state[-1])))],
                set_in=maker.location,
                probed=True,
            )
    return None
