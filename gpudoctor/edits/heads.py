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
    statements = code.history.leading_to(code.unfinished) if head.alone and kind in _PREFIXES else []
    renameable = (
        site_of(statement) for statement in statements if statement in code.unfinished or ".fit(" not in statement.text
    )
    changes = []
    for site in (part for statement in renameable for part in statement.walk((ast.Call, ast.Constant))):
        written = site.callee or code.value(site)
        found = _METRIC.fullmatch(written) if type(written) is str else None
        if not found or (found[3].lower() == "crossentropy" and "metrics" not in site.text):
            continue
        prefix = _PREFIXES[kind].replace("categorical", "top_k_categorical" if found[2] else "categorical")
        name = f"{found[1] or ''}{prefix}_{found[3].lower()}"
        if name.replace("_", "") != written.lower().replace("_", ""):
            changes.append(_renamed(code, site, "metrics", name))
    return [change for change in changes if change]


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
    if head.shape and head.shape[-1] != units:
        site, whole = units_site(code, head), _untrained_classifiers(code)
        if site is None and len(whole) != 1:
            return None
        changes.append(site.replace(str(units)) if site else whole[0].set_argument("classes", str(units)))
    layer, activation = head.activation
    wanted = squash or ("sigmoid" if kind == "binary" else "softmax")
    keeps_meaning = kind == head.loss and head.shape is not None and 1 not in (units, head.shape[-1]) and not squash
    if activation in ("sigmoid", "softmax") and activation != wanted and kind in _PREFIXES and not keeps_meaning:
        call = layer_site(code, head, layer)
        if call is None or is_a(layer, "Softmax"):
            return None
        position = 0 if is_a(layer, "Activation") else 1 if is_a(unwrapped(layer), "Dense") else None
        changes.append(call.set_argument("activation", f'"{wanted}"', position))
    return changes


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
