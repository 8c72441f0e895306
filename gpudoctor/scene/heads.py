"""A model's outputs, each with its last layer, its loss and the labels that it is scored against."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Literal

from gpudoctor.core.objects import LIBRARIES, attribute, is_a, package_of
from gpudoctor.parse.phrase import Shape
from gpudoctor.probes import pipeline
from gpudoctor.probes.data import Column, columns, inputs_and_labels
from gpudoctor.probes.layers import activation_of, children, name_of, path_to_output, width_of
from gpudoctor.probes.shapes import shape_of
from gpudoctor.repair.code import Code
from gpudoctor.scene.invocations import invocations
from gpudoctor.scene.splits import Split, parts_of, splits_of
from gpudoctor.source.site import Site, name_at

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

LossKind = Literal["sparse", "categorical", "binary", "regression", "other"]
_KINDS: dict[LossKind, str] = {
    "sparse": r"sparse.*crossentropy",
    "categorical": r"categorical|softmaxcrossentropy|kld",
    "binary": r"binary|bce|sigmoidcrossentropy",
    "regression": r"^(mse|mae|mape|msle|huber|logcosh|mean(squared|absolute))",
}
_AFTER_THE_UNITS = ("Activation", "Softmax", "Dropout", "BatchNormalization")


@dataclass(frozen=True, eq=False)
class Head:
    model: Any
    path: list[Any]  # the layers that lead to this output
    shape: Shape | None
    loss: LossKind
    loss_name: str
    find_loss: Callable[[], Site | None]  # slow, and the look over a healthy run does without it
    labels: list[tuple[Split, Column]]  # those for training first
    alone: bool = True  # whether it is the model's only output

    @cached_property
    def loss_site(self) -> Site | None:
        return self.find_loss()

    @property
    def layer(self) -> Any:
        """The layer whose units or filters are the output's last axis, if there is one."""
        last = next((layer for layer in reversed(self.path) if not is_a(layer, *_AFTER_THE_UNITS)), None)
        width = width_of(last) if last is not None else None
        return last if width and (not self.shape or self.shape[-1] == width) else None

    @property
    def activation(self) -> tuple[Any, str]:
        """The layer that squashes the output, and how."""
        start = next((index for index, layer in enumerate(self.path) if layer is self.layer), len(self.path))
        ending = [(layer, activation_of(layer)) for layer in self.path[start:]]
        return next((pair for pair in reversed(ending) if pair[1] != "linear"), (self.layer, "linear"))

    @property
    def key(self) -> str:
        """The output's name in a dict of labels."""
        return name_of(self.path[-1]) if self.path else ""

    @property
    def title(self) -> str:
        return f'"{name_of(self.layer)}"' if self.layer is not None else "the model"


def heads_of(scene: Scene) -> list[Head]:
    call = scene.call
    if call is None or attribute(call.model, "loss") is None:
        return _in_custom_loop(scene)
    model, splits = call.model, splits_of(scene)
    outputs = attribute(model, "outputs") or [None]
    heads = []
    for index, output in enumerate(outputs):
        path = _opened(path_to_output(model, index))
        key = name_of(path[-1]) if path else ""
        find_loss = partial(_loss_site, scene.code, model, index, key)
        labels = [(split, labels_for(split, index, key)) for split in splits if len(split.labels) == len(outputs)]
        shape = _for_any_batch(output)
        name = _name_of_loss(_loss_of(model, index, key))
        heads.append(Head(model, path, shape, _kind(name), name, find_loss, labels, alone=len(outputs) == 1))
    return heads


def compile_call(code: Code, model: Any) -> Site | None:
    """The last `compile` of this model, or else of any."""
    calls = [call for call in code.calls("compile") if call.receiver and call.receiver.text != "re"]
    return next(reversed([call for call in calls if code.value(call.receiver) is model] or calls), None)


def compiled_functions(code: Code, model: Any) -> list[Site]:
    """The user's own functions and classes among a model's losses and metrics."""
    call = compile_call(code, model)
    arguments = filter(None, [call.argument("loss", 1), call.argument("metrics")] if call else [])
    parts = (part for argument in arguments for part in code.upstream(argument))
    definitions = (code.definition(part) for part in parts if part.name or isinstance(part.node, ast.Lambda))
    return list(dict.fromkeys(filter(None, definitions)))


def _for_any_batch(output: Any) -> Shape | None:
    shape = shape_of(output)
    return shape and (None, *shape[1:])


def _opened(path: list[Any]) -> list[Any]:
    """A model that ends in another model ends in that one's layers."""
    return _opened([*path[:-1], *children(path[-1])]) if path and is_a(path[-1], "Model") else path


def _loss_of(model: Any, index: int, key: str) -> Any:
    loss = attribute(model, "loss")
    if is_a(loss, "dict", "_DictWrapper"):
        return dict(loss).get(key)
    return loss[index] if is_a(loss, "list", "tuple") and index < len(loss) else loss


def _loss_site(code: Code, model: Any, index: int, key: str) -> Site | None:
    loss, compiled = attribute(model, "loss"), compile_call(code, model)
    site = compiled and _passed_for_this_model(code, compiled.argument("loss", 1), loss)
    if is_a(loss, "dict", "_DictWrapper"):
        site = site and code.origin(site).entries.get(key)
    elif is_a(loss, "list", "tuple") and index < len(loss):
        site = parts_of(code, site, index + 1)[index]
    return site and code.origin(site)


def _passed_for_this_model(code: Code, site: Site | None, loss: Any) -> Site | None:
    """A helper may be called with several losses, of which the model shows its own."""
    if site is None or not site.function or _gives(code, code.origin(site), loss):
        return site
    return next((use for use in reversed(invocations(code, site)) if _gives(code, code.origin(use), loss)), site)


def _gives(code: Code, origin: Site, loss: Any) -> bool:
    value = code.value(origin)
    return value is loss or (type(value) is type(loss) is str and value == loss) or origin.callee == type(loss).__name__


def labels_for(split: Split, index: int, key: str) -> Column:
    spec = split.x.element_spec[1] if split.kind == "pipeline" else None
    if type(spec) is dict and key in spec:
        return split.labels[sorted(spec).index(key)]
    return next((column for column in split.labels if column.name.endswith(f"[{key!r}]")), split.labels[index])


def _name_of_loss(loss: Any) -> str:
    """Empty for the user's own losses, whose names prove nothing."""
    if type(loss) is str:
        return loss
    if is_a(loss, "function"):
        return str(loss.__name__) if package_of(loss) in LIBRARIES else ""
    return type(loss).__name__ if is_a(loss, "Loss") and package_of(type(loss)) in LIBRARIES else ""


def _kind(name: str) -> LossKind:
    plain = name.lower().replace("_", "")
    return next((kind for kind, pattern in _KINDS.items() if re.search(pattern, plain)), "other")


def _in_custom_loop(scene: Scene) -> list[Head]:
    """The head that a running `loss_fn(labels, output)` scores."""
    code = scene.code
    for call in code.running_calls:
        loss = code.called(call)
        name = _name_of_loss(loss) or (call.callee if re.search("cross_?entropy", call.callee) and not loss else "")
        target = call.argument("y_true", 0) or call.argument("labels")
        if _kind(name) == "other" or target is None:
            continue
        shape = _for_any_batch(code.value(call.argument("y_pred", 1) or call.argument("logits")))
        find_loss = partial(code.origin, call.func)
        path = _opened(path_to_output(scene.model)) if scene.model is not None else []
        labels = _labels_in_loop(scene, target)
        return [Head(scene.model, path, shape, _kind(name), name, find_loss, labels)]
    return []


def _labels_in_loop(scene: Scene, target: Site) -> list[tuple[Split, Column]]:
    """All the labels of which `target` is one batch."""
    code, batch = scene.code, scene.code.value(target)
    for site in code.upstream(target):
        if pipeline.is_dataset(dataset := code.value(site)):
            inputs, labels = inputs_and_labels(dataset, None, name_at(site, "the data set"))
            if len(labels) == 1:
                return [(Split(labels[0].name, "pipeline", dataset, inputs, labels, site), labels[0])]
    origin = code.origin(target)
    whole = origin.holder if isinstance(origin.node, ast.Subscript) else target
    labels = columns(code.value(whole), name_at(whole, "labels")) or [Column(target.text, shape_of(batch), "", None)]
    return [(Split(labels[0].name, "arrays", None, [], labels, None, whole), labels[0])]
