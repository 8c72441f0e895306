"""NaN or infinity in the data that a model was given."""

from __future__ import annotations

import ast
import sys
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from gpudoctor.causes.cause import Finding
from gpudoctor.causes.model.nan.gaps import TABLES, Gap, fill_or_drop
from gpudoctor.causes.model.nan.no_spread import guard_the_division, kept_spread_of_0
from gpudoctor.causes.model.nan.unmapped import Unmapped, map_the_rest, unmapped_at
from gpudoctor.core.diagnosis import Fix
from gpudoctor.core.objects import is_a
from gpudoctor.core.wording import capitalised, names
from gpudoctor.probes.data import columns, values_of
from gpudoctor.probes.non_finite import NonFinite, non_finite_in
from gpudoctor.repair.code import Code
from gpudoctor.scene.keras_call import KerasCall
from gpudoctor.scene.passed_data import PassedData, passed_later, passed_to
from gpudoctor.scene.preparation import trainings
from gpudoctor.scene.remaining import calls_to_come
from gpudoctor.source.changes import Change, Rerun
from gpudoctor.source.site import Site
from gpudoctor.source.usage import member_of

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene


def bad_data(scene: Scene, data: list[PassedData], restart: list[Change]) -> Finding | None:
    """The first of the data that holds NaN or infinity. `restart` replaces the weights that it has reached."""
    gap = next(_gaps(scene, data), None)
    if gap is None:
        return None
    headline, *others = [capitalised(str(bad)) for bad in dict.fromkeys([*gap.at_source[:4], *gap.at_use[:2]])]
    evidence = [f"{sentence}." for sentence in others]
    first = gap.at_source[0]
    if first.first_row is not None and not first.is_all:
        evidence.insert(0, f"The first is in row {first.first_row}, counting from 0.")
    all_data = _with_the_other_splits(scene, data)
    if unmapped := _unmapped(scene, gap.passed):
        keys = f"The keys are {names(map(repr, unmapped.mapping))}."
        fixes = [map_the_rest(scene.code, unmapped, restart)]
        return Finding(unmapped.headline, [keys, f"{headline}."], fixes, unmapped.call.location, probed=True)
    sites = [site for site in (gap.passed.site, gap.source) if site]
    are_whole_columns = all(bad.is_all for bad in gap.at_source)
    if are_whole_columns and (finding := kept_spread_of_0(scene, sites, headline, restart)):
        return finding
    formula = _formula_of(scene.code, gap.source or gap.passed.site)
    is_computed = any(bad.is_all for bad in gap.at_source) or (formula and formula.calls("log"))
    fix = None
    if not is_computed:
        fix = fill_or_drop(scene, list(_gaps(scene, all_data)), all_data, restart)
    elif formula:
        fix = _log_of_one_more(scene, formula, gap.passed, restart) or guard_the_division(scene, formula, restart)
        if len(formula.text) < 120:
            evidence.append(f"It is computed by `{formula.text}`.")
    return Finding(headline, evidence, [fix], formula.location if formula else None, probed=True)


def bad_training_data(scene: Scene, restart: list[Change]) -> Finding | None:
    """For an `evaluate` or `predict` on spoilt weights, the fault in the data of the `fit` before it."""
    again = retraining(scene) if restart else []
    finding = bad_data(scene, _earlier_training(scene), [*restart, *again]) if restart else None
    if finding is None:
        return None
    fixes = finding.fixes if again else []  # a new model that is not trained would hide the fault
    return replace(finding, evidence=["The model was trained on it.", *finding.evidence], fixes=fixes)


def retraining(scene: Scene) -> list[Change]:
    """Do the model's earlier training again, if that was one call and its data had gaps: it has learnt nothing."""
    calls = _earlier_fits(scene)
    if len(calls) != 1 or calls[0].model is not scene.model or not calls[0].site or calls[0].site.function:
        return []
    trained_on = passed_to(calls[0], scene.code)
    return [Rerun(calls[0].site.statement, had_the_fault=True)] if any(_gaps(scene, trained_on)) else []


def _earlier_fits(scene: Scene) -> list[KerasCall]:
    if scene.call is None or scene.call.trains:
        return []
    return [call for call in trainings(scene) if call.site and call.site.statement.status == "done"]


def _earlier_training(scene: Scene) -> list[PassedData]:
    """For an `evaluate` or `predict`, the data that the model was trained on, which is to give the statistics."""
    return [passed for call in _earlier_fits(scene)[-1:] for passed in passed_to(call, scene.code)]


def _with_the_other_splits(scene: Scene, data: list[PassedData]) -> list[PassedData]:
    earlier = [passed for passed in _earlier_training(scene) if all(passed.site != own.site for own in data)]
    return [*earlier, *data, *passed_later(scene.code)]


def _unmapped(scene: Scene, passed: PassedData) -> Unmapped | None:
    upstream = scene.code.upstream(passed.site) if passed.site else []
    calls = (call for call in upstream if call.callee == "map" and _feeds(scene, call, passed, upstream))
    return next(filter(None, (unmapped_at(scene.code, call) for call in calls)), None)


def _feeds(scene: Scene, call: Site, passed: PassedData, upstream: list[Site]) -> bool:
    """Whether a result that is kept still holds NaN, and is no column that the data leaves out."""
    target = call.target
    kept = scene.code.value(target and target.holder)
    if target is None or kept is None:
        return True
    faults = non_finite_in(kept, "", scene.budget)
    if not is_a(kept, "DataFrame"):
        return bool(faults)
    others = [site for site in upstream if site.statement is not call.statement]
    return any(fault.column == member_of(target.node) for fault in _in_selected_columns(faults, passed, others))


def _gaps(scene: Scene, data: list[PassedData]) -> Iterator[Gap]:
    for passed in data:
        if at_use := non_finite_in(passed.value, passed.name, scene.budget):
            source, at_source = _earliest(scene, passed) or (None, at_use)
            yield Gap(passed, at_use, source, at_source)


def _earliest(scene: Scene, passed: PassedData) -> tuple[Site, list[NonFinite]] | None:
    """The variable furthest upstream that holds bad values already: scaling spreads one NaN over its whole column."""
    upstream = scene.code.upstream(passed.site) if passed.site else []
    for name, site in reversed(_tables_among(scene, upstream).items()):
        table = scene.namespace[name]
        bad = non_finite_in(table, name, scene.budget)
        if is_a(table, "DataFrame") and table is not passed.value:
            bad = _in_selected_columns(bad, passed, upstream)
        if bad:
            return site, bad
    return None


def _tables_among(scene: Scene, sites: list[Site]) -> dict[str, Site]:
    """The global arrays and tables that these sites read, by name."""
    loads = [site for site in sites if site.name and site.is_loaded]
    return {
        load.text: load
        for load in loads
        if is_a(scene.namespace.get(load.text), *TABLES) and scene.code.value(load) is scene.namespace[load.text]
    }


def _in_selected_columns(faults: list[NonFinite], passed: PassedData, upstream: list[Site]) -> list[NonFinite]:
    """Those in the columns that the code on the way to the data names, or else in all that it does not drop."""
    if passed.role != "labels":
        dropped = _constants(part for call in upstream if call.callee in ("drop", "pop") for part in call.walk())
        faults = [fault for fault in faults if fault.column not in dropped]
    named = _constants(upstream) | {site.attr for site in upstream if site.attr}
    return [fault for fault in faults if fault.column in named] or faults


def _constants(sites: Iterable[Site]) -> set[object]:
    return {site.node.value for site in sites if isinstance(site.node, ast.Constant)}


def _formula_of(code: Code, site: Site | None) -> Site | None:
    """The expression that last gave a variable its value. Any other site stands for itself."""
    if not (site and site.name and code.unfinished):
        return site
    writers = code.history.providers(site.name, code.unfinished[0])
    if not writers:
        return site
    last = writers[-1]
    return Site(last.node if isinstance(last.node, ast.AugAssign) else getattr(last.node, "value", last.node), last)


def _log_of_one_more(scene: Scene, formula: Site, passed: PassedData, restart: list[Change]) -> Fix | None:
    """Use `log1p` for counts and prices that may be 0. What undoes the logarithm must change with it."""
    code, logs = scene.code, formula.calls("log")
    if len(logs) != 1 or not _is_numpys_log_of_0(scene, logs[0]):
        return None
    log = logs[0]
    changes = [log.rename_callee("log1p")]
    # Another logarithm may be the same step for another split, and an unseen cell may undo this one.
    is_sure = len({call.text for call in code.calls_anywhere("log") if call.func.text == log.func.text}) == 1
    if passed.role == "labels":
        undoing = [call for call in calls_to_come(code, "exp", "expm1") if code.upstream(call, "predict")]
        changes += [call.rename_callee("expm1") for call in undoing if call.callee == "exp"]
        is_sure = is_sure and bool(undoing)
    return code.fix(
        "Take `log1p`, which is 0 at 0, and run again",
        changes,
        restart,
        consequences=["the values become log(1 + x), which `expm1` undoes"],
        grade="likely" if is_sure else "guess",
    )


def _is_numpys_log_of_0(scene: Scene, log: Site) -> bool:
    """Whether zeros, and no other values, spoil its result."""
    operand = scene.code.value(log.argument("x", 0))
    ranges = [values_of(column, scene.budget) for column in columns(operand, "")]
    if not ranges or scene.code.value(log.receiver) is not sys.modules["numpy"]:
        return False
    return all(values and values.lowest == 0 and values.complete and not values.not_finite for values in ranges)
