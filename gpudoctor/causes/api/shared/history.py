"""Propose changes to the keys with which a training history is read."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from gpudoctor.causes.api.shared.uses import Proposal, Uses
from gpudoctor.core.objects import attribute, is_a
from gpudoctor.probes.library import plainly_meant
from gpudoctor.scene.remaining import calls_to_come
from gpudoctor.source.site import Site

_SAME_METRIC = (
    ("acc", "accuracy", "binary_accuracy", "categorical_accuracy", "sparse_categorical_accuracy"),
    ("mae", "mean_absolute_error"),
    ("mse", "mean_squared_error"),
    ("mape", "mean_absolute_percentage_error"),
    ("rmse", "root_mean_squared_error"),
    ("lr", "learning_rate"),
)


def readings(uses: Uses) -> Iterator[tuple[Site, Site]]:
    """The holder and the key of each `holder[key]` and `holder.get(key)`."""
    for site in uses.each(ast.Subscript, ast.Call):
        if isinstance(site.node, ast.Subscript):
            yield site.holder, site.at(site.node.slice)
        elif site.callee == "get" and site.receiver and len(site.positional) == 1:
            yield site.receiver, site.positional[0]


def propose_for_history(uses: Uses) -> Iterator[Proposal]:
    for holder, index in readings(uses):
        if is_a(uses.code.value(holder), "History"):
            yield Proposal(holder, holder.text, f"{holder.text}.history", holder.wrap("", ".history"))
        keys = history_keys(uses, holder)
        key = uses.code.value(index) if keys else None
        meant = _key_meant(key, keys) if type(key) is str and key not in keys else None
        if key and meant:
            spellings = {key.removeprefix("val_"): meant.removeprefix("val_"), key: meant}  # as in "val_" + name
            written = {it: it.node.value for it in uses.code.upstream(index) if isinstance(it.node, ast.Constant)}
            if changes := [it.replace(repr(spellings[old])) for it, old in written.items() if old in spellings]:
                yield Proposal(index, repr(key), repr(meant), changes)


def history_keys(uses: Uses, holder: Site) -> list[str]:
    """The keys of a training history, of a table made from one, or of a callback's logs."""
    if not uses.is_failing(holder) and ".history" in holder.text and uses.calls("fit", "fit_generator"):
        return _keys_to_come(uses)
    value = uses.code.value(holder)
    if is_a(value, "History"):
        value = attribute(value, "history")
    elif holder.name != "logs" and not any(".history" in it.text for it in (holder, uses.code.origin(holder))):
        return []
    keys = list(value) if type(value) is dict else list(value.columns) if is_a(value, "DataFrame") else []
    return keys if all(type(it) is str for it in keys) and "loss" in keys else []


def _keys_to_come(uses: Uses) -> list[str]:
    """Before `fit` has run, the keys are known only if one `compile` names all its metrics."""
    compiles = calls_to_come(uses.code, "compile")
    metrics = uses.code.value(compiles[0].argument("metrics")) if len(compiles) == 1 else None
    if type(metrics) is not list or not all(type(it) is str for it in metrics):
        return []
    return [prefix + name for prefix in ("", "val_") for name in ("loss", *metrics)]


def _key_meant(key: str, keys: list[str]) -> str | None:
    """A training score never stands in for a validation score."""
    prefix = "val_" if key.startswith("val") else ""
    name = re.sub(r"^(?:val(?:id(?:ation)?)?|train)_", "", key)
    alike = [it.removeprefix(prefix) for it in keys if it.startswith("val_") == bool(prefix)]
    same = next((group for group in _SAME_METRIC if name in group), (re.sub(r"_\d+$", "", name.lower()),))
    fitting = [it for it in alike if re.sub(r"_\d+$", "", it.lower()) in same]  # Keras numbers a metric made twice
    meant = fitting[0] if len(fitting) == 1 else None if fitting else plainly_meant(name, alike)
    return meant and prefix + meant
