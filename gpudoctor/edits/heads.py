"""Change a model's loss, metrics or output layer so that they keep suiting each other."""

from __future__ import annotations

import ast
import re

from gpudoctor.core.objects import is_a
from gpudoctor.probes.layers import all_layers, unwrapped
from gpudoctor.repair.code import Code
from gpudoctor.scene.heads import Head, LossKind
from gpudoctor.scene.layer_sites import pretrained_calls, site_of_layer, width_site
from gpudoctor.source.changes import Change
from gpudoctor.source.site import Site, site_of

_PREFIXES = {"sparse": "sparse_categorical", "categorical": "categorical", "binary": "binary"}
_OPS = {"sparse": "sparse_softmax", "categorical": "softmax", "binary": "sigmoid"}
_SWAPPABLE = re.compile(r"(sparse_?)?(categorical|binary)_?crossentropy|bce|\w+_cross_entropy_with_logits", re.I)
_METRIC = re.compile(r"(val_)?(?:sparse_?)?(top_?k_?)?(?:categorical|binary)_?(accuracy|crossentropy)", re.I)


def set_loss(code: Code, head: Head, kind: LossKind) -> list[Change] | None:
    """Use the cross-entropy of this kind, with the same options. None if that cannot be written."""
    if head.loss == kind:
        return []
    site = head.loss_site
    if site is None or not _SWAPPABLE.fullmatch(head.loss_name):
        return None
    if site.argument("label_smoothing" if kind == "sparse" else "ignore_class"):
        return None
    if head.loss_name.endswith("_with_logits"):
        return [site.replace(code.spell(f"tensorflow.nn.{_OPS[kind]}_cross_entropy_with_logits"))]
    change = _renamed(code, site, "losses", f"{_PREFIXES[kind]}_crossentropy")
    return [change, *set_metrics(code, head, kind)] if change else None


def set_metrics(code: Code, head: Head, kind: LossKind) -> list[Change]:
    """Use the accuracies for this kind of label, also where callbacks and plots look them up by name."""
    if not head.alone or kind not in _PREFIXES:
        return []
    changes = []
    for statement in code.history.leading_to(code.unfinished):
        if statement not in code.unfinished and ".fit(" in statement.text:
            continue  # finished training stays as it ran
        for site in site_of(statement).walk((ast.Call, ast.Constant)):
            if name := _metric_for(code, site, kind):
                changes.append(_renamed(code, site, "metrics", name))
    return [change for change in changes if change]


def _metric_for(code: Code, site: Site, kind: LossKind) -> str | None:
    """The name for this kind of label, if the site names a metric for another kind."""
    written = site.callee or code.value(site)
    parts = _METRIC.fullmatch(written) if type(written) is str else None
    if not parts:
        return None
    split, top_k, measure = parts[1] or "", parts[2], parts[3].lower()
    if measure == "crossentropy" and "metrics" not in site.text:
        return None  # it is the loss
    prefix = _PREFIXES[kind].replace("categorical", "top_k_categorical") if top_k else _PREFIXES[kind]
    name = f"{split}{prefix}_{measure}"
    return name if name.replace("_", "") != written.lower().replace("_", "") else None


def layer_site(code: Code, head: Head, layer: object) -> Site | None:
    return site_of_layer(code, unwrapped(layer), all_layers(head.model)) if layer is not None else None


def units_site(code: Code, head: Head) -> Site | None:
    if call := layer_site(code, head, head.layer):
        return width_site(code, call)
    pretrained = (classifier.argument("classes") for classifier in _untrained_classifiers(code))
    return next((code.origin(site) for site in pretrained if site), None)


def set_head(code: Code, head: Head, units: int, kind: LossKind, squash: str | None = None) -> list[Change] | None:
    """Give the output these units and this kind of loss, with the activation that goes with them."""
    changes = set_loss(code, head, kind)
    if changes is None:
        return None
    others = []
    if head.shape and head.shape[-1] != units:
        others.append(_set_units(code, head, units))
    if activation := _new_activation(head, units, kind, squash):
        others.append(_set_activation(code, head, activation))
    return [*changes, *filter(None, others)] if all(others) else None


def _set_units(code: Code, head: Head, units: int) -> Change | None:
    if site := units_site(code, head):
        return site.replace(str(units))
    classifiers = _untrained_classifiers(code)
    return classifiers[0].set_argument("classes", str(units)) if len(classifiers) == 1 else None


def _new_activation(head: Head, units: int, kind: LossKind, squash: str | None) -> str | None:
    """A sigmoid in place of a softmax, or the reverse, where the output comes to mean something else."""
    current, wanted = head.activation[1], squash or ("sigmoid" if kind == "binary" else "softmax")
    if kind not in _PREFIXES or current not in ("sigmoid", "softmax") or current == wanted:
        return None
    keeps_meaning = kind == head.loss and head.shape is not None and 1 not in (units, head.shape[-1]) and not squash
    return None if keeps_meaning else wanted


def _set_activation(code: Code, head: Head, activation: str) -> Change | None:
    layer = head.activation[0]
    call = layer_site(code, head, layer)
    if call is None or is_a(layer, "Softmax"):
        return None
    position = None
    if is_a(layer, "Activation"):
        position = 0
    elif is_a(unwrapped(layer), "Dense"):
        position = 1
    return call.set_argument("activation", f'"{activation}"', position)


def _untrained_classifiers(code: Code) -> list[Site]:
    """Only with `weights=None` may a ready-made model have another number of classes."""
    untrained = (call for call in pretrained_calls(code) if code.value(call.argument("weights"), "imagenet") is None)
    return [site for site in untrained if code.value(site.argument("include_top"), True)]


def _renamed(code: Code, site: Site, module: str, name: str) -> Change | None:
    """Name another loss or metric in the way that this one is named: as a string, a function or a class."""
    function = site.func
    written = code.value(site) if isinstance(site.node, ast.Constant) else function.text.rpartition(".")[2]
    if not isinstance(function.node, ast.Constant | ast.Name | ast.Attribute):
        return None
    if site.callee and not (_SWAPPABLE.fullmatch(written) or _METRIC.fullmatch(written)):
        return None
    name = name.title().replace("_", "") if written[0].isupper() else name
    if isinstance(function.node, ast.Name):
        return function.replace(code.spell(f"keras.{module}.{name}"))
    return function.replace(function.text.replace(written, name))
