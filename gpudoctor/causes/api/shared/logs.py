"""The keys that a `fit` will log, worked out from its model's `compile`."""

from __future__ import annotations

import ast
import inspect
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from gpudoctor.causes.api.shared.networks import Network, callback_code
from gpudoctor.causes.api.shared.uses import Uses
from gpudoctor.core.objects import attribute, is_a, package_of
from gpudoctor.probes.layers import has_own_step
from gpudoctor.probes.library import is_subclass, plainly_meant, runs_keras3
from gpudoctor.source.site import Site

RATE_SETTERS = ("ReduceLROnPlateau", "LearningRateScheduler")
_SAME_METRIC = (
    ("acc", "accuracy", "binary_accuracy", "categorical_accuracy", "sparse_categorical_accuracy"),
    ("mae", "mean_absolute_error"),
    ("mse", "mean_squared_error"),
    ("mape", "mean_absolute_percentage_error"),
    ("msle", "mean_squared_logarithmic_error"),
    ("rmse", "root_mean_squared_error"),
    ("lr", "learning_rate"),
)


@dataclass(frozen=True)
class Logged:
    has_direction: bool = False  # Keras can tell whether more of it is better
    numbered: Site | None = None  # the metric without a name, which gets a new number each time it is made


def logs_of(uses: Uses, fit: Site, network: Network) -> dict[str, Logged]:
    """Empty unless all the metrics' names can be known."""
    outputs = network.output_names
    if network.compile is None or not outputs or (network.live is not None and has_own_step(network.live)):
        return {}
    logs = {"loss": Logged(has_direction=True)}
    is_one = len(outputs) == 1
    for index, output in enumerate(outputs):
        if not is_one and output is None:
            return {}
        logs |= {} if is_one else {f"{output}_loss": Logged()}
        for item in metrics_of(uses, network.compile, index, outputs):
            name, logged = _logged_as(uses, item)
            if not name:
                return {}
            key = name if is_one else f"{output}_{name}"
            logs[f"{key}_1" if key in logs else key] = logged if is_one else Logged()
    logs |= {f"val_{key}": logged for key, logged in logs.items()}
    for part in callback_code(uses, fit):
        if part.callee in RATE_SETTERS:
            logs["learning_rate" if runs_keras3() else "lr"] = Logged()
        elif isinstance(part.node, ast.Subscript) and part.is_stored and part.holder.name == "logs":
            logs[str(uses.value(part.at(part.node.slice)))] = Logged()
    return logs


def metrics_of(uses: Uses, compile_call: Site, index: int, outputs: list[str | None]) -> list[Site]:
    """Those of one output. What is not written out as a list stands as one item."""
    found = []
    for given in filter(None, (compile_call.argument("metrics"), compile_call.argument("weighted_metrics"))):
        origin = uses.code.origin(given)
        if origin.entries:
            own = origin.entries.get(outputs[index]) if len(outputs) > 1 else next(iter(origin.entries.values()))
        else:
            own = origin.items[index] if len(origin.items) == len(outputs) else origin
        found += (uses.code.origin(own).items or [own]) if own else []
    unread = compile_call.keywords.get(None) or next(iter(compile_call.positional[2:]), None)
    return [*found, unread] if unread else found


def _logged_as(uses: Uses, item: Site) -> tuple[str, Logged]:
    origin, value = uses.code.origin(item), uses.value(item)
    if type(value) is str:
        return (value if runs_keras3() or value != "AUC" else "auc"), Logged(has_direction=True)
    kind = uses.class_named(origin.func) if isinstance(origin.node, ast.Call) else None
    if is_subclass(kind, "Metric"):
        return _object_logged_as(uses, origin, kind)
    if is_a(value, "function"):
        return _snake_case(value.__name__), Logged(has_direction=package_of(value) == "keras")
    definition = uses.code.definition(item)
    return _snake_case(definition.defines) if definition else "", Logged()


def _object_logged_as(uses: Uses, call: Site, kind: Any) -> tuple[str, Logged]:
    is_keras_own = package_of(kind) == "keras" and uses.code.definition(call.func) is None
    if given := call.argument("name"):
        name = uses.value(given)
        return name if type(name) is str else "", Logged(is_keras_own)
    if definition := uses.code.definition(call.func):
        init = replace(definition, caller=call).method("__init__")
        names = [uses.value(parent.argument("name")) for parent in init.calls("__init__")] if init else []
        return next((name for name in names if type(name) is str), ""), Logged()
    default = inspect.signature(attribute(kind, "__init__")).parameters.get("name")
    if default is None or any(type(uses.value(part)) is str for part in call.positional):
        return "", Logged()
    if type(default.default) is str:
        return default.default, Logged(has_direction=True)
    return _snake_case(kind.__name__), Logged(has_direction=True, numbered=call)


def _snake_case(name: str) -> str:
    """As Keras 3 makes a metric's name from that of its function or class."""
    return re.sub(r"(?<=.)(?=[A-Z][a-z])|(?<=[a-z])(?=[A-Z])", "_", name).lower()


def key_meant(key: str, keys: Iterable[str]) -> str | None:
    """The logged key that a missing one stands for. A training score never stands in for a validation score."""
    prefix = "val_" if key.startswith("val") else ""
    name = re.sub(r"^(?:val(?:id(?:ation)?)?|train)_", "", key)
    alike = [other.removeprefix(prefix) for other in keys if other.startswith("val_") == bool(prefix)]
    fitting = [other for other in alike if _plain(other) == _plain(name)]
    if not fitting:  # without the name of the output
        fitting = [other for other in alike if re.search(rf"_{re.escape(_plain(name))}$", _plain(other))]
        fitting = [other for other in fitting if any(_is_of_output(other, loss) for loss in alike)]
    if not fitting:
        fitting = list(filter(None, [plainly_meant(name, [key for key in alike if _may_be_a_slip(name, key, alike)])]))
    return prefix + fitting[0] if len(fitting) == 1 else None


def _may_be_a_slip(name: str, key: str, keys: list[str]) -> bool:
    """`rmse` is no slip for `mse`, nor is one output's score for another's."""
    metrics = {short for short, *_ in _SAME_METRIC} | {"auc", "loss"}
    wanted, logged = (_plain(each).rpartition("_")[2] for each in (name, key))
    is_of_another = any(_is_of_output(name, loss) and not _is_of_output(key, loss) for loss in keys)
    return not is_of_another and (wanted == logged or wanted not in metrics)


def _is_of_output(key: str, loss: str) -> bool:
    return loss.endswith("_loss") and key != loss and key.startswith(loss.removesuffix("loss"))


def _plain(key: str) -> str:
    """Without case, the number that Keras gives a metric made twice, and the choice between synonyms."""
    key = re.sub(r"_\d+$", "", key.lower())
    for short, *others in _SAME_METRIC:
        is_top_k = "top_k" in key
        key = key if is_top_k else re.sub(rf"(^|_)(?:{'|'.join(others)})$", rf"\1{short}", key)
    return key.replace("root_mse", "rmse")
