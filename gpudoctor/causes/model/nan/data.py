"""NaN or infinity in the data that a model was given."""

from __future__ import annotations

import ast
from typing import TYPE_CHECKING

from gpudoctor.causes.cause import Finding
from gpudoctor.causes.model.nan.gaps import TABLES, Gap, fill_or_drop
from gpudoctor.core.diagnosis import Fix
from gpudoctor.core.objects import is_a
from gpudoctor.core.wording import capitalised
from gpudoctor.probes.non_finite import NonFinite, non_finite_in
from gpudoctor.scene.passed_data import PassedData, passed_later
from gpudoctor.source.changes import Change
from gpudoctor.source.site import Site

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene


def bad_data(scene: Scene, data: list[PassedData], restart: list[Change]) -> Finding | None:
    """`restart` are the changes that replace weights which the NaN has reached."""
    for passed in data:
        found = non_finite_in(passed.value, passed.name, scene.budget)
        if not found:
            continue
        source, at_source = _earliest(scene, passed, found)
        said = [capitalised(str(it)) for it in dict.fromkeys([*at_source[:4], *found[:2]])]
        evidence = [f"{it}." for it in said[1:]]
        if at_source[0].first_row is not None and not at_source[0].is_all:
            evidence.insert(0, f"The first is in row {at_source[0].first_row}, counting from 0.")
        later = passed_later(scene.code)
        made = _made_by(scene, source or passed.site)
        if any(it.is_all for it in at_source) or (made and made.calls("log")):
            fix = _guard_the_division(scene, made, restart) if made else None
            evidence += [f"It is computed by `{made.text}`."] if made and len(made.text) < 120 else []
        else:
            fix = fill_or_drop(scene, _gaps(scene, [*data, *later]), [*data, *later], restart)
        return Finding(said[0], evidence, [fix], made.location if made else None, probed=True)
    return None


def _gaps(scene: Scene, data: list[PassedData]) -> list[Gap]:
    found = ((passed, non_finite_in(passed.value, passed.name, scene.budget)) for passed in data)
    return [Gap(passed, bad, *_earliest(scene, passed, bad)) for passed, bad in found if bad]


def _earliest(scene: Scene, passed: PassedData, found: list[NonFinite]) -> tuple[Site | None, list[NonFinite]]:
    """The variable furthest upstream that holds them already: scaling spreads one NaN over its whole column."""
    code = scene.code
    upstream = code.upstream(passed.site) if passed.site else []
    written = {it.node.value for it in upstream if isinstance(it.node, ast.Constant)}
    written |= {it.attr for it in upstream if it.attr}
    dropped = {
        part.node.value
        for call in upstream
        if call.callee in ("drop", "pop")
        for part in call.walk()
        if isinstance(part.node, ast.Constant)
    }
    loads = [it for it in upstream if it.name and it.is_loaded]
    variables = {
        it.text: it
        for it in loads
        if is_a(scene.namespace.get(it.text), *TABLES) and code.value(it) is scene.namespace[it.text]
    }
    for name, site in reversed(variables.items()):
        held = non_finite_in(scene.namespace[name], name, scene.budget)
        if is_a(scene.namespace[name], "DataFrame") and scene.namespace[name] is not passed.value:
            kept = [it for it in held if it.column not in dropped or passed.role == "labels"]
            held = [it for it in kept if it.column in written] or kept
        if held:
            return site, held
    return None, found


def _made_by(scene: Scene, site: Site | None) -> Site | None:
    writers = (
        scene.code.history.providers(site.name, scene.code.unfinished[0])
        if site and site.name and scene.code.unfinished
        else []
    )
    last = writers[-1] if writers else None
    return Site(getattr(last.node, "value", last.node), last) if last else site


def _guard_the_division(scene: Scene, made: Site, restart: list[Change]) -> Fix | None:
    """A constant column has no spread, so scaling it divides 0 by 0."""
    code = scene.code
    quotients = [it for it in code.upstream(made) if isinstance(getattr(it.node, "op", None), ast.Div)]
    divisors = [it.at(it.node.right) for it in quotients if isinstance(it.node, ast.BinOp)]
    spreads = [it for it in divisors if code.upstream(it, "std", "max", "ptp")]
    if not spreads or any(
        non_finite_in(code.value(it), "", scene.budget)
        for it in spreads[0].walk(ast.Name)
        if it.name not in made.statement.usage.binds
    ):
        return None
    changes = [it for spread in spreads for it in spread.wrap("(", " + 1e-7)")]
    return code.fix("Keep the divisor from 0 and run again", changes, restart)
