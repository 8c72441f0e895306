"""NaN or infinity in the data that a model was given."""

from __future__ import annotations

import ast
import sys
from typing import TYPE_CHECKING

from gpudoctor.causes.cause import Finding
from gpudoctor.causes.model.nan.gaps import TABLES, Gap, fill_or_drop
from gpudoctor.core.diagnosis import Fix
from gpudoctor.core.objects import is_a
from gpudoctor.core.wording import capitalised
from gpudoctor.probes.data import columns, values_of
from gpudoctor.probes.non_finite import NonFinite, non_finite_in
from gpudoctor.scene.passed_data import PassedData, passed_later
from gpudoctor.scene.remaining import calls_to_come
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
        said = [capitalised(str(bad)) for bad in dict.fromkeys([*at_source[:4], *found[:2]])]
        evidence = [f"{sentence}." for sentence in said[1:]]
        if at_source[0].first_row is not None and not at_source[0].is_all:
            evidence.insert(0, f"The first is in row {at_source[0].first_row}, counting from 0.")
        later = passed_later(scene.code)
        made = _made_by(scene, source or passed.site)
        if any(bad.is_all for bad in at_source) or (made and made.calls("log")):
            fix = _log_of_one_more(scene, made, passed, restart) if made else None
            fix = fix or (_guard_the_division(scene, made, restart) if made else None)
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
    written = {site.node.value for site in upstream if isinstance(site.node, ast.Constant)}
    written |= {site.attr for site in upstream if site.attr}
    dropped = {
        part.node.value
        for call in upstream
        if call.callee in ("drop", "pop")
        for part in call.walk()
        if isinstance(part.node, ast.Constant)
    }
    loads = [site for site in upstream if site.name and site.is_loaded]
    variables = {
        load.text: load
        for load in loads
        if is_a(scene.namespace.get(load.text), *TABLES) and code.value(load) is scene.namespace[load.text]
    }
    for name, site in reversed(variables.items()):
        held = non_finite_in(scene.namespace[name], name, scene.budget)
        if is_a(scene.namespace[name], "DataFrame") and scene.namespace[name] is not passed.value:
            kept = [bad for bad in held if bad.column not in dropped or passed.role == "labels"]
            held = [bad for bad in kept if bad.column in written] or kept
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


def _log_of_one_more(scene: Scene, made: Site, passed: PassedData, restart: list[Change]) -> Fix | None:
    """For counts and prices that may be 0. What undoes the logarithm must change with it."""
    code = scene.code
    logs = made.calls("log")
    held = [column for log in logs for column in columns(code.value(log.argument("x", 0)), "")]
    ranges = [values_of(column, scene.budget) for column in held]
    is_zero_to_blame = all(
        values and values.lowest == 0 and values.complete and not values.not_finite for values in ranges
    )
    if len(logs) != 1 or not ranges or not is_zero_to_blame or code.value(logs[0].receiver) is not sys.modules["numpy"]:
        return None
    same = [call for call in code.calls_anywhere("log") if call.func.text == logs[0].func.text]
    undoing = [call for call in calls_to_come(code, "exp", "expm1") if code.upstream(call, "predict")]
    # Another logarithm may be the same step for another split, and an unseen cell may undo this one.
    is_sure = len({call.text for call in same}) == 1 and (passed.role != "labels" or bool(undoing))
    changes = [logs[0].rename_callee("log1p")]
    changes += [call.rename_callee("expm1") for call in undoing if call.callee == "exp" and passed.role == "labels"]
    return code.fix(
        "Take `log1p`, which is 0 at 0, and run again",
        changes,
        restart,
        consequences=["the values become log(1 + x), which `expm1` undoes"],
        grade="likely" if is_sure else "guess",
    )


def _guard_the_division(scene: Scene, made: Site, restart: list[Change]) -> Fix | None:
    """A constant column has no spread, so scaling it divides 0 by 0."""
    code = scene.code
    quotients = [site for site in code.upstream(made) if isinstance(getattr(site.node, "op", None), ast.Div)]
    divisors = [quotient.at(quotient.node.right) for quotient in quotients if isinstance(quotient.node, ast.BinOp)]
    spreads = [divisor for divisor in divisors if code.upstream(divisor, "std", "max", "ptp")]
    if not spreads or any(
        non_finite_in(code.value(part), "", scene.budget)
        for part in spreads[0].walk(ast.Name)
        if part.name not in made.statement.usage.binds
    ):
        return None
    changes = [change for spread in spreads for change in spread.wrap("(", " + 1e-7)")]
    return code.fix("Keep the divisor from 0 and run again", changes, restart)
