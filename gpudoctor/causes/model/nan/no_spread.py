"""A constant column has no spread, so scaling it divides 0 by 0."""

from __future__ import annotations

import ast
import sys
from typing import TYPE_CHECKING

from gpudoctor.causes.cause import Finding
from gpudoctor.core.diagnosis import Fix
from gpudoctor.core.objects import is_a
from gpudoctor.probes.non_finite import non_finite_in
from gpudoctor.repair.code import Code
from gpudoctor.source.changes import Change, Insert
from gpudoctor.source.site import Site, site_of

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

_SPREADS = ("std", "max", "ptp")
_TITLE = "Keep the divisor from 0 and run again"


def kept_spread_of_0(scene: Scene, data: list[Site], headline: str, restart: list[Change]) -> Finding | None:
    """A variable that holds a spread of 0 is mended where it is set, and so for every split that it scales."""
    code = scene.code
    if not code.unfinished:
        return None
    parts = [part for site in data for part in code.upstream(site)]
    # An array also changes with the one of which it is a view.
    writers = (writer for site in data if site.name for writer in code.history.providers(site.name, code.unfinished[0]))
    statements = dict.fromkeys([*(part.statement for part in parts), *writers])
    divisions = (site for statement in statements for site in site_of(statement).walk((ast.BinOp, ast.AugAssign)))
    for divisor in filter(None, map(_divisor_of, divisions)):
        binding = code.binding(divisor.name) if divisor.name and not divisor.function else None
        if binding and binding.statement < divisor.statement and _is_a_spread_of_0(code, divisor):
            name = divisor.text
            guard = Insert(f"{name} = {name} + ({name} == 0)  # a constant column is not scaled", binding.statement)
            evidence = f"A column is constant, so `{name}` holds a 0, and dividing by it gives NaN."
            return Finding(headline, [evidence], [code.fix(_TITLE, guard, restart)], divisor.location, probed=True)
    return None


def _divisor_of(site: Site) -> Site | None:
    match site.node:
        case ast.BinOp(op=ast.Div(), right=divisor) | ast.AugAssign(op=ast.Div(), value=divisor):
            return site.at(divisor)
    return None


def _is_a_spread_of_0(code: Code, divisor: Site) -> bool:
    value = code.value(divisor)
    if not is_a(value, "ndarray", "Series", "number") or value.dtype.kind not in "fiu":
        return False
    numpy = sys.modules["numpy"]
    return bool(numpy.isfinite(value).all() and (value == 0).any() and code.upstream(divisor, *_SPREADS))


def guard_the_division(scene: Scene, formula: Site, restart: list[Change]) -> Fix | None:
    """For a spread that no variable keeps."""
    code = scene.code
    divisors = filter(None, map(_divisor_of, code.upstream(formula)))
    spreads = [divisor for divisor in divisors if code.upstream(divisor, *_SPREADS)]
    if not spreads or any(
        non_finite_in(code.value(part), "", scene.budget)
        for part in spreads[0].walk(ast.Name)
        if part.name not in formula.statement.usage.binds
    ):
        return None
    changes = [change for spread in spreads for change in spread.wrap("(", " + 1e-7)")]
    return code.fix(_TITLE, changes, restart)
