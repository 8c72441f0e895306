"""A table whose columns are not those that the model was made for."""

from __future__ import annotations

import ast
from collections.abc import Iterable
from typing import Any

from gpudoctor.causes.cause import Finding
from gpudoctor.causes.model.input_shape.data import Misfit
from gpudoctor.core.objects import is_a
from gpudoctor.core.wording import names
from gpudoctor.edits.data import then
from gpudoctor.repair.code import Code
from gpudoctor.source.site import Site, site_of

_KEEP_COLUMNS = ("to_numpy", "astype", "array", "asarray", "convert_to_tensor", "constant", "fit_transform")
_ON_EACH_VALUE = ("log", "log1p", "log10", "sqrt", "abs", "nan_to_num")


def other_columns(misfit: Misfit) -> Finding | None:
    code = misfit.scene.code
    is_flat = len(misfit.given) == len(misfit.wanted) == 2
    site = table_behind(code, misfit.split.x_site, through_functions=True) if is_flat else None
    if site is None or not misfit.is_settled or len(code.value(site).columns) != misfit.given[1]:
        return None
    trained_on = (table_behind(code, call.argument("x", 0)) for call in reversed(code.calls_anywhere("fit")))
    reference = next((site for site in trained_on if site and len(code.value(site).columns) == misfit.wanted[1]), None)
    if reference and not _functions_on(site):
        return _against_training(misfit, site, reference)
    return _dropped_in_training(misfit, site)


def _dropped_in_training(misfit: Misfit, site: Site) -> Finding | None:
    """Columns, such as an id, which the training's table lost on its way to an array."""
    code = misfit.scene.code
    held = list(code.value(site).columns)
    for drop in _drops_before_training(code):
        table, dropped = code.value(drop.receiver), _dropped_by(code, drop)
        extra = [column for column in held if column in dropped]
        is_alike = is_a(table, "DataFrame") and _without(table.columns, dropped) == _without(held, dropped)
        if extra and is_alike and _have_the_same_functions(drop, site):
            change = then(site, f".drop(columns={extra!r})")
            fix = misfit.fix("Leave them out here too", change, consequences=[f"the model does not see {names(extra)}"])
            return misfit.finding(fix, headline=f"`{site.text}` still has {names(extra)}, which training left out")
    return None


def _drops_before_training(code: Code) -> list[Site]:
    """The calls to `drop` whose result goes into a `fit` as it is. There are none if the data is scaled too."""
    inputs = filter(None, (fit.argument("x", 0) for fit in code.calls_anywhere("fit")))
    steps = [step for site in inputs for step in code.upstream(site)]
    if any(step.callee.endswith("transform") or step.callee in ("mean", "std", "max") for step in steps):
        return []
    return [step for step in steps if step.callee == "drop" and _is_only_converted([step, *_functions_on(step)][-1])]


def _functions_on(table: Site) -> list[Site]:
    """The calls, such as `np.log1p(table)`, that are made on each of its values at once, the innermost first."""
    call = table.parent
    return [call, *_functions_on(call)] if call and call.callee in _ON_EACH_VALUE and call.arguments == [table] else []


def _have_the_same_functions(one: Site, other: Site) -> bool:
    return [call.callee for call in _functions_on(one)] == [call.callee for call in _functions_on(other)]


def _dropped_by(code: Code, drop: Site) -> list[Any]:
    named = code.value(drop.argument("columns") or drop.argument("labels", 0))
    if type(named) is str:
        return [named]
    return named if type(named) is list else []


def _without(columns: Iterable[Any], others: list[Any]) -> list[Any]:
    return [column for column in columns if column not in others]


def _is_only_converted(table: Site) -> bool:
    """Whether it becomes an array at once. Any other step would have to be made for the new data too."""
    return table.parent is not None and table.parent.attr in ("values", "to_numpy")


def table_behind(code: Code, site: Site | None, through_functions: bool = False) -> Site | None:
    """The DataFrame that an expression is, or of which it is a plain conversion."""
    while site and not is_a(code.value(site), "DataFrame"):
        site = code.origin(site)
        if is_a(code.value(site), "DataFrame"):
            break
        if site.attr == "values":
            site = site.holder
        elif site.callee in _ON_EACH_VALUE and through_functions and len(site.arguments) == 1:
            site = site.arguments[0]
        elif site.callee in _KEEP_COLUMNS:
            site = site.receiver if site.callee in ("to_numpy", "astype") else site.argument("X", 0)
        else:
            return None
    return site


def _against_training(misfit: Misfit, site: Site, reference: Site) -> Finding:
    code = misfit.scene.code
    held, wanted = list(code.value(site).columns), list(code.value(reference).columns)
    extra, missing = _without(held, wanted), _without(wanted, held)
    faults = [f"{verb} {names(columns)}" for verb, columns in (("has", extra), ("lacks", missing)) if columns]
    headline = f"`{site.text}` {' and '.join(faults)}, unlike `{reference.text}`, which the model was trained on"
    selection = _selection(code, reference, wanted)
    consequences = [f"the model does not see {names(extra)}"] if extra else []
    fix = None
    if not missing:
        changes = [change for use in _alike(site) for change in then(use, f"[{selection}]")]
        fix = misfit.fix("Pass the columns used in training", changes, consequences=consequences)
    elif code.upstream(site, "get_dummies") and all(_is_dummy(code.value(reference), column) for column in missing):
        changes = then(site, f".reindex(columns={selection}, fill_value=0)")
        fix = misfit.fix("Add the absent categories as zeros", changes, consequences=consequences)
    return misfit.finding(fix, headline=headline if faults else "")


def _selection(code: Code, reference: Site, wanted: list[Any]) -> str:
    """The training's columns as code: its own list of them, if it has one."""
    if reference.function:
        return repr(wanted)
    picked = code.origin(reference)
    key = picked.at(picked.node.slice) if isinstance(picked.node, ast.Subscript) else None
    listed = code.value(key)
    is_the_list = (type(listed) is list or is_a(listed, "Index")) and list(listed) == wanted
    return key.text if key and is_the_list and not key.function else f"{reference.operand}.columns"


def _alike(table: Site) -> list[Site]:
    """The table, and each other place nearby that makes the same array of it, as an autoencoder's error does."""
    if not _is_only_converted(table) or table.parent is None:
        return [table]
    nearby = (table.function or site_of(table.statement)).walk(ast.Attribute)
    return [use.holder for use in nearby if use.text == table.parent.text]


def _is_dummy(table: Any, column: Any) -> bool:
    return "_" in str(column) and bool(table[column].isin([0, 1]).all())
