"""The keys that a `fit` will log, worked out from its model's `compile`."""

from __future__ import annotations

import ast
import inspect
import re
from collections.abc import Collection, Iterator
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
    """What a `fit` or `evaluate` logs, by key. Empty unless all the metrics' names can be known."""
    outputs = network.output_names
    if network.compile is None or not outputs or (network.live is not None and has_own_step(network.live)):
        return {}
    scores = _scores_logged(uses, network.compile, outputs)
    if not scores:
        return {}
    validation = {f"val_{key}": logged for key, logged in scores.items()}
    return scores | validation | dict.fromkeys(_keys_from_callbacks(uses, fit), Logged())


def _scores_logged(uses: Uses, compile_call: Site, outputs: list[str | None]) -> dict[str, Logged]:
    """The losses and metrics of the training data. Empty if a name is unknown."""
    logs = {"loss": Logged(has_direction=True)}
    has_several = len(outputs) > 1
    if has_several and None in outputs:
        return {}
    for index, output in enumerate(outputs):
        if has_several:
            logs[f"{output}_loss"] = Logged()
        for metric in metrics_of(uses, compile_call, index, outputs):
            key, logged = _logged_as(uses, metric)
            if not key:
                return {}
            if has_several:
                key, logged = f"{output}_{key}", Logged()
            logs[f"{key}_1" if key in logs else key] = logged
    return logs


def _keys_from_callbacks(uses: Uses, fit: Site) -> Iterator[str]:
    for part in callback_code(uses, fit):
        if part.callee in RATE_SETTERS:
            yield "learning_rate" if runs_keras3() else "lr"
        elif isinstance(part.node, ast.Subscript) and part.is_stored and part.holder.name == "logs":
            yield str(uses.value(part.at(part.node.slice)))


def metrics_of(uses: Uses, compile_call: Site, index: int, outputs: list[str | None]) -> list[Site]:
    """The metrics of the output at this index. What is not written out as a list stands as one item."""
    metrics = []
    for argument in filter(None, (compile_call.argument("metrics"), compile_call.argument("weighted_metrics"))):
        origin = uses.code.origin(argument)
        if origin.entries:
            own = origin.entries.get(outputs[index]) if len(outputs) > 1 else next(iter(origin.entries.values()))
        else:
            own = origin.items[index] if len(origin.items) == len(outputs) else origin
        metrics += (uses.code.origin(own).items or [own]) if own else []
    unread = compile_call.keywords.get(None) or next(iter(compile_call.positional[2:]), None)
    return [*metrics, unread] if unread else metrics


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
    if name_argument := call.argument("name"):
        name = uses.value(name_argument)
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


def key_meant(key: str, keys: Collection[str]) -> str | None:
    """The logged key that this one is or stands for. A training score never stands in for a validation score."""
    if key in keys:
        return key
    prefix = "val_" if key.startswith("val") else ""
    name = re.sub(r"^(?:val(?:id(?:ation)?)?|train)_", "", key)
    of_its_split = [other.removeprefix(prefix) for other in keys if other.startswith("val_") == bool(prefix)]
    fitting = _keys_that_fit(name, of_its_split)
    return prefix + fitting[0] if len(fitting) == 1 else None


def _keys_that_fit(name: str, keys: list[str]) -> list[str]:
    """Its synonyms, or else those with an output's name before them, or else the one that it misspells."""
    if synonyms := [key for key in keys if _plain(key) == _plain(name)]:
        return synonyms
    ending_alike = [key for key in keys if _plain(key).endswith(f"_{_plain(name)}")]
    if of_an_output := [key for key in ending_alike if any(_is_of_output(key, loss) for loss in keys)]:
        return of_an_output
    meant = plainly_meant(name, [key for key in keys if _may_be_a_slip(name, key, keys)])
    return [meant] if meant else []


def _may_be_a_slip(name: str, key: str, keys: list[str]) -> bool:
    """`rmse` is no slip for `mse`, nor is one output's score for another's."""
    metrics = {short for short, *_ in _SAME_METRIC} | {"auc", "loss"}
    wanted, logged = (_plain(spelling).rpartition("_")[2] for spelling in (name, key))
    is_of_another = any(_is_of_output(name, loss) and not _is_of_output(key, loss) for loss in keys)
    return not is_of_another and (wanted == logged or wanted not in metrics)


def _is_of_output(key: str, loss: str) -> bool:
    return loss.endswith("_loss") and key != loss and key.startswith(loss.removesuffix("loss"))


def _plain(key: str) -> str:
    """Without case, the number that Keras gives a metric made twice, and the choice between synonyms."""
    key = re.sub(r"_\d+$", "", key.lower())
    if "top_k" not in key:  # that accuracy is another metric
        for short, *others in _SAME_METRIC:
            key = re.sub(rf"(^|_)(?:{'|'.join(others)})$", rf"\1{short}", key)
    return key.replace("root_mse", "rmse")
