"""Whether code does the same as a graph. A trace runs its Python once, so that must have no effect of its own."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Sequence
from typing import Any

from gpudoctor.core.objects import attribute, is_a, package_of
from gpudoctor.probes.layers import all_layers
from gpudoctor.repair.flow.library import NETWORKS
from gpudoctor.repair.transaction import is_users_class
from gpudoctor.source.site import Site
from gpudoctor.source.usage import base_name
from gpudoctor.speed.candidates import blocks
from gpudoctor.speed.candidates.effects import Effects
from gpudoctor.speed.case import Case

_LEAVES_THE_GRAPH = frozenset(
    "numpy item tolist fit evaluate predict predict_on_batch train_on_batch test_on_batch save save_weights "  # noqa: SIM905
    "get_weights set_weights load_weights write format set_description set_postfix step sample choice integers".split()
)
_BUILTINS = frozenset("abs dict enumerate isinstance len list max min range reversed sum super tuple zip".split())  # noqa: SIM905
_OUTSIDE_A_GRAPH = ("summary", "Variable", "data", "layers", "optimizers", "saved_model", "train", "timestamp")
_ONLY_IN_PYTHON = (ast.Yield, ast.YieldFrom, ast.Raise, ast.Try, ast.Delete, ast.Import, ast.ImportFrom, ast.Await)
_GRAPH_EFFECTS = re.compile(
    r"apply|apply_gradients|minimize|update_state|reset_states?|watch|add_loss|(?:assign|scatter)\w*"
)
_METHODS = ("call", "train_step", "test_step", "predict_step", "compute_loss", "update_state", "result", "__call__")


def own_code_of(case: Case, subjects: Iterable[Any]) -> list[Site]:
    """The user's functions that run when these models or traced functions do."""
    functions: list[Any] = []
    for subject in subjects:
        if not is_a(subject, "Layer"):
            functions.append(subject)
            continue
        loss = attribute(subject, "loss")
        for part in (subject, *all_layers(subject), loss):
            functions += [attribute(type(part), name) for name in _METHODS if is_users_class(type(part))]
            functions.append(attribute(part, "function") if is_a(part, "Lambda") else part)
    return list(dict.fromkeys(filter(None, map(case.definition_of, functions))))


def is_traceable(case: Case, sites: Sequence[Site], is_meant_to: bool = False) -> bool:
    """`is_meant_to` says that it was written for a graph, where a `print` or a `raise` serves while it is traced."""
    effects = Effects(case)
    reached = effects.reached(sites)
    own = set(blocks.stored(site for site in sites if not site.defines))
    if any(base_name(change.node) not in own for change in effects.outer_changes(reached)):
        return False
    if not is_meant_to and any(site.walk((*_ONLY_IN_PYTHON, ast.JoinedStr, ast.Assert)) for site in sites):
        return False
    return all(_is_traceable(effects, call, is_meant_to) for site in reached for call in site.calls())


def _is_traceable(effects: Effects, call: Site, is_meant_to: bool) -> bool:
    path = effects.path_of(call.func)
    package, *parts = path.split(".")
    if not path:
        return effects.definition(call.func) is not None or _is_of_tensorflow(effects, call)
    if package == "builtins":
        return is_meant_to or call.callee in _BUILTINS
    if package in NETWORKS:
        return is_meant_to or not set(parts) & set(_OUTSIDE_A_GRAPH)
    is_constant = not set(blocks.loaded(call.arguments)) & blocks.locals_of(call) and call.function is not None
    return package in ("numpy", "math") and "random" not in parts and (is_constant or is_meant_to)


def _is_of_tensorflow(effects: Effects, call: Site) -> bool:
    """For a call of an object, or of its method. One whose result is not used is there for its effect."""
    is_of_chance = "rng" in call.func.text or "random" in call.func.text.lower()
    if call.callee in _LEAVES_THE_GRAPH or is_of_chance:
        return False
    called = effects.value_of(call.receiver or call.func)
    if called is not None:
        return any(package_of(kind) in NETWORKS for kind in type(called).__mro__) and not is_a(
            called, "Progbar", "Callback"
        )
    return not call.is_a_statement or bool(_GRAPH_EFFECTS.fullmatch(call.callee))
