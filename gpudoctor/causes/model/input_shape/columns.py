"""A table whose columns are not those that the model was made for."""

from __future__ import annotations

import ast
from typing import Any

from gpudoctor.causes.cause import Finding
from gpudoctor.causes.model.input_shape.data import Misfit
from gpudoctor.core.objects import is_a
from gpudoctor.core.wording import names
from gpudoctor.edits.data import then
from gpudoctor.repair.code import Code
from gpudoctor.source.site import Site, site_of

_KEEP_COLUMNS = ("to_numpy", "astype", "array", "asarray", "convert_to_tensor", "constant", "fit_transform")


def other_columns(misfit: Misfit) -> Finding | None:
    code = misfit.scene.code
    site = table_behind(code, misfit.split.x_site) if len(misfit.given) == len(misfit.wanted) == 2 else None
    if site is None or not misfit.is_settled or len(code.value(site).columns) != misfit.given[1]:
        return None
    trained_on = (table_behind(code, call.argument("x", 0)) for call in reversed(code.calls_anywhere("fit")))
    reference = next((site for site in trained_on if site and len(code.value(site).columns) == misfit.wanted[1]), None)
    return _against_training(misfit, site, reference) if reference else _dropped_in_training(misfit, site)


def _dropped_in_training(misfit: Misfit, site: Site) -> Finding | None:
    """Such as an id, which the training's table lost on its way to an array."""
    code, held = misfit.scene.code, list(misfit.scene.code.value(site).columns)
    inputs = filter(None, (fit.argument("x", 0) for fit in code.calls_anywhere("fit")))
    steps = [step for given in inputs for step in code.upstream(given) if step.callee]
    is_scaled = any(step.callee.endswith("transform") or step.callee in ("mean", "std", "max") for step in steps)
    for step in (step for step in steps if step.callee == "drop" and not is_scaled):
        table, named = code.value(step.receiver), code.value(step.argument("columns") or step.argument("labels", 0))
        if not is_a(table, "DataFrame") or type(named) not in (list, str):
            continue
        dropped = [named] if type(named) is str else named
        extra = [column for column in held if column in dropped]
        kept = [column for column in table.columns if column not in dropped]
        if extra and _is_only_converted(step) and kept == [column for column in held if column not in dropped]:
            change = then(site, f".drop(columns={extra!r})")
            fix = code.fix("Leave them out here too", change, consequences=[f"the model does not see {names(extra)}"])
            return misfit.finding(fix, headline=f"`{site.text}` still has {names(extra)}, which training left out")
    return None


def _is_only_converted(table: Site) -> bool:
    """Whether it becomes an array at once. Any other step would have to be made for the new data too."""
    return table.parent is not None and table.parent.attr in ("values", "to_numpy")


def table_behind(code: Code, site: Site | None) -> Site | None:
    """The DataFrame that an expression is, or of which it is a plain conversion."""
    while site and not is_a(code.value(site), "DataFrame"):
        site = code.origin(site)
        if is_a(code.value(site), "DataFrame"):
            break
        if site.attr == "values":
            site = site.holder
        elif site.callee in _KEEP_COLUMNS:
            site = site.receiver if site.callee in ("to_numpy", "astype") else site.argument("X", 0)
        else:
            return None
    return site


def _against_training(misfit: Misfit, site: Site, reference: Site) -> Finding:
    code = misfit.scene.code
    given, wanted = (list(code.value(other_site).columns) for other_site in (site, reference))
    extra, missing = (
        [column for column in given if column not in wanted],
        [column for column in wanted if column not in given],
    )
    faults = [f"has {names(extra)}"] * bool(extra) + [f"lacks {names(missing)}"] * bool(missing)
    headline = f"`{site.text}` {' and '.join(faults)}, unlike `{reference.text}`, which the model was trained on"
    columns = repr(wanted) if reference.function else f"{reference.operand}.columns"
    said = [f"the model does not see {names(extra)}"] * bool(extra)
    fix = None
    if not missing:
        changes = [change for use in _alike(site) for change in then(use, f"[{columns}]")]
        fix = code.fix("Pass the columns used in training", changes, consequences=said)
    elif code.upstream(site, "get_dummies") and all(_is_dummy(code.value(reference), column) for column in missing):
        change = then(site, f".reindex(columns={columns}, fill_value=0)")
        fix = code.fix("Add the absent categories as zeros", change, consequences=said)
    return misfit.finding(fix, headline=headline if faults else "")


def _alike(table: Site) -> list[Site]:
    """With each other place nearby that makes the same array of it, as an autoencoder's error does."""
    if not _is_only_converted(table) or table.parent is None:
        return [table]
    nearby = (table.function or site_of(table.statement)).walk(ast.Attribute)
    return [use.holder for use in nearby if use.text == table.parent.text]


def _is_dummy(table: Any, column: Any) -> bool:
    return "_" in str(column) and bool(table[column].isin([0, 1]).all())
