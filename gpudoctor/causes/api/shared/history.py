"""Propose changes to the keys with which a training history, or a callback's logs, is read."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

from gpudoctor.causes.api.shared.logs import Logged, key_meant, logs_of
from gpudoctor.causes.api.shared.networks import Network, callback_code, fits
from gpudoctor.causes.api.shared.uses import FITS, Proposal, Uses
from gpudoctor.core.objects import attribute, is_a
from gpudoctor.repair.imports import unused_name
from gpudoctor.source.site import Site

_MOST_RUNS = 100
NO_DIRECTION = "maximized or minimized"  # Keras says so of a key that is not logged, too


def readings(uses: Uses) -> Iterator[tuple[Site, Site]]:
    """The holder and the key of each `holder[key]` and `holder.get(key)`."""
    for site in uses.each(ast.Subscript, ast.Call):
        if isinstance(site.node, ast.Subscript) and site.is_loaded:
            holder = site.holder
            yield holder.holder if holder.attr == "loc" else holder, site.at(site.node.slice)
        elif site.callee == "get" and site.receiver and site.positional:
            yield site.receiver, site.positional[0]


def propose_for_history(uses: Uses) -> Iterator[Proposal]:
    for holder, index in readings(uses):
        if holder.name and is_a(uses.value(holder), "History"):
            yield Proposal(holder, holder.text, f"{holder.text}.history", holder.wrap("", ".history"))
        for called_holder, called_index in zip(uses.in_each_call(holder), uses.in_each_call(index), strict=True):
            logs = _logs_in(uses, called_holder)
            for written in _keys_written(uses, called_index) if logs else ():
                if _is_renumbered(uses, uses.code.value(written), logs):
                    yield _with_any_number(holder, index)
                else:
                    yield from propose_for_key(uses, index, written, logs)


def propose_for_history_columns(uses: Uses) -> Iterator[Proposal]:
    """`table.val_acc`, for a table made from a history."""
    for site in uses.each(ast.Attribute):
        if re.fullmatch(r"(?:val_)?(?:acc|accuracy|lr|mae|mse|mean_\w+_error)", site.attr) and site.is_loaded:
            is_a_table = uses.code.origin(site.holder).callee == "DataFrame"
            logs = _logs_in(uses, site.holder) if is_a_table else {}
            if site.attr not in logs and (meant := key_meant(site.attr, logs)):
                yield Proposal(site, site.attr, meant, [site.rename(meant)])


def _is_renumbered(uses: Uses, key: str, logs: Mapping[str, Logged]) -> bool:
    """Whether this run has logged the key with a number, and the runs to come, or those beside it, with another."""
    meant = key_meant(key, logs)
    numbered = re.compile(rf"{re.escape(key)}_\d+")
    is_made_again = any(uses.is_of(call, "Metric") for call in uses.each(ast.Call))
    if meant and numbered.fullmatch(meant) and is_made_again:
        return True
    spellings = {name for name in _keys_of_collected_runs(uses) if name == key or numbered.fullmatch(name)}
    return len(spellings) > 1


def _keys_of_collected_runs(uses: Uses) -> Iterator[str]:
    """The keys of the histories that the failed code keeps in a list or a dict."""
    for _, collection in uses.scene.involved("list", "dict"):
        if type(collection) not in (list, dict):
            continue
        for run in islice(collection.values() if type(collection) is dict else collection, _MOST_RUNS):
            yield from _keys_of(attribute(run, "history") if is_a(run, "History") else run)


def _with_any_number(holder: Site, index: Site) -> Proposal:
    """Naming the metric would not help the run that has finished."""
    key = unused_name("key", {name.text: None for name in index.walk(ast.Name)})
    new = f"next({key} for {key} in {holder.text} if {index.text} in ({key}, {key}.rstrip('_0123456789')))"
    return Proposal(index, index.text, f"{index.text} with any number", [index.replace(new)])


def history_keys(uses: Uses, holder: Site) -> list[str]:
    """The keys of a training history, of a table made from one, or of a callback's logs."""
    return list(_logs_in(uses, holder))


def propose_for_key(uses: Uses, use: Site, written: Site, logs: Mapping[str, Logged]) -> Iterator[Proposal]:
    """Change a key to the one that is logged. `written` is the string that reaches the use."""
    key = uses.code.value(written)
    meant = key_meant(key, logs)
    if meant and meant != key:
        yield Proposal(use, repr(key), repr(meant), [written.replace(repr(meant))])
    if meant:
        yield from keep_name(uses, meant, logs)


def keep_name(uses: Uses, key: str, logs: Mapping[str, Logged]) -> Iterator[Proposal]:
    """Name a metric that is read by its key, as the second `AUC()` in a kernel logs `auc_1`."""
    metric, name = logs[key].numbered, key.removeprefix("val_")
    if metric is None:
        return
    is_named = uses.error_says(f"monitor={key}", f"KeyError: {key}")
    is_made_again = metric in uses.calls(metric.callee)
    if is_named or is_made_again or uses.error_says(NO_DIRECTION) or not uses.scene.has_trained:
        change = metric.set_argument("name", repr(name))
        old, new = f"{metric.callee}()", f"{metric.callee}(name={name!r})"
        yield Proposal(metric, old, new, [change], ran_earlier=is_named, is_precaution=not is_named)


def _keys_written(uses: Uses, index: Site) -> list[Site]:
    """The strings that an index may be, as in a list of columns, a loop's items or `"val_" + name`."""
    parts = uses.code.upstream(index)
    if any(part.callee for part in parts):
        parts = [uses.code.origin(index)]
    strings = [part for part in parts if isinstance(part.node, ast.Constant) and type(part.node.value) is str]
    if any(isinstance(part.node, ast.BinOp | ast.JoinedStr) for part in parts):
        pieces = [string for string in strings if is_in_an_f_string(string) or string.text[1:-1].endswith("_")]
        if {uses.code.value(piece) for piece in pieces} != {"val_"}:
            return []
    return [string for string in strings if not is_in_an_f_string(string) and string.text[1:-1] != "val_"]


def is_in_an_f_string(part: Site) -> bool:
    return part.parent is not None and isinstance(part.parent.node, ast.JoinedStr)


def _logs_in(uses: Uses, holder: Site) -> Mapping[str, Logged]:
    """What it holds, or will hold, if it is a callback's logs, a history, a table of one, or a dict of scores."""
    value = uses.value(holder)
    if holder.name == "logs":
        return _keys_of(value) if uses.is_failing(holder) else _logs_of_a_callback(uses, holder)
    if is_a(value, "History"):
        return _keys_of(attribute(value, "history"))
    if evaluation := _evaluation_behind(uses, holder):
        logs = _keys_of(value) if uses.is_failing(holder) else {}
        logs = logs or logs_of(uses, evaluation, Network(uses, evaluation.func.holder))
        return {key: logged for key, logged in logs.items() if not key.startswith("val_")}
    return _logs_of_a_history(uses, holder, value)


def _logs_of_a_callback(uses: Uses, logs: Site) -> Mapping[str, Logged]:
    for fit, network in fits(uses):
        if logs in callback_code(uses, fit):
            return logs_of(uses, fit, network)
    return {}


def _logs_of_a_history(uses: Uses, holder: Site, value: Any) -> Mapping[str, Logged]:
    """For `run.history`, or a table that is made from it."""
    code = uses.code
    origin = code.origin(holder)
    contents = origin.positional[0] if origin.callee == "DataFrame" and origin.positional else origin
    history = code.origin(contents)
    if history.attr != "history":
        keys = _keys_of(value)
        return keys if keys and any(part.attr == "history" for part in code.upstream(holder)) else {}
    fit = _fit_to_come(uses, code.origin(history.holder), has_a_value=value is not None)
    has_failed_on_real_keys = uses.is_failing(holder) and _keys_of(value)
    if fit and not has_failed_on_real_keys:
        return logs_of(uses, fit, Network(uses, fit.func.holder))
    return _keys_of(uses.value(contents) if value is None else value)


def _fit_to_come(uses: Uses, run: Site, has_a_value: bool) -> Site | None:
    """The `fit` that will return this `History`, if that has yet to run."""
    fit = run if run.callee in FITS else None
    if fit is None and not has_a_value:
        fit = next(iter(uses.code.upstream(run, *FITS)), None)
    if fit is None or fit not in uses.calls(*FITS):
        return None
    return None if has_a_value and fit.statement.is_definition else fit


def _evaluation_behind(uses: Uses, holder: Site) -> Site | None:
    """The `evaluate(…, return_dict=True)` whose result this is, where the user has made no keys of their own."""
    calls = [call for call in uses.code.upstream(holder, "evaluate") if uses.value(call.argument("return_dict"))]
    if (origin := uses.code.origin(holder)) in calls:
        return origin
    if len(calls) != 1:
        return None
    on_the_way = set(uses.code.upstream(holder)) - set(uses.code.upstream(calls[0]))
    has_own_keys = any(
        isinstance(part.node, ast.Dict)
        or part.callee in ("dict", "DataFrame", "Series", "update")
        or _stores_a_key(part)
        for part in on_the_way
    )
    return None if has_own_keys else calls[0]


def _stores_a_key(site: Site) -> bool:
    return isinstance(site.node, ast.Subscript) and site.is_stored and isinstance(site.node.slice, ast.Constant)


def _keys_of(value: Any) -> dict[str, Logged]:
    """Empty unless it is a dict or a table that looks like a history."""
    if type(value) is not dict and not is_a(value, "DataFrame"):
        return {}
    keys = list(value if type(value) is dict else value.columns)
    is_a_history = all(type(key) is str for key in keys) and "loss" in keys
    return dict.fromkeys(keys, Logged()) if is_a_history else {}
