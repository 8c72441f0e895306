"""Propose changes to the strings that name a loss, a metric, an optimizer, an activation or an initializer."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from gpudoctor.causes.api.shared.arguments import accepted
from gpudoctor.causes.api.shared.uses import Proposal, Uses
from gpudoctor.probes.library import keras_name, plainly_meant, public_names
from gpudoctor.source.site import Site

# The module of Keras in which the string for each keyword is looked up.
_FAMILIES = {
    "activation": "activations",
    "optimizer": "optimizers",
    "loss": "losses",
    "metrics": "metrics",
    "kernel_initializer": "initializers",
}
_POSITIONS = {"compile": {"optimizer": 0, "loss": 1}, "Activation": {"activation": 0}}
_SHORT_NAMES = ("mse", "mae", "mape", "msle", "kld", "bce", "acc", "accuracy", "ce", "crossentropy", "log_cosh")
_ALIASES = {"initializers": ("normal", "uniform", "one", "zero"), "activations": ("swish", "leaky_relu")}
_SYNONYMS = {"rmse": "root_mean_squared_error", "xavier": "glorot_uniform", "logcosh": "log_cosh"}


def propose_for_identifiers(uses: Uses) -> Iterator[Proposal]:
    for site, family in identifiers(uses):
        name, known = uses.code.value(site), known_identifiers(family)
        is_named = f"identifier: {name}" in uses.scene.report.messages
        may_exist = name in public_names(keras_name(family)) or name.lower() in known
        meant = _SYNONYMS.get(name.lower()) or plainly_meant(name, known)
        if meant and name not in known and (is_named or not may_exist):
            change = uses.code.origin(site).replace(repr(meant))
            # Keras checks a loss or a metric only in `fit`.
            is_late = family in ("losses", "metrics") and (is_named or uses.error_says("not callable", name))
            yield Proposal(site, repr(name), repr(meant), [change], ran_earlier=is_late)


def identifiers(uses: Uses) -> Iterator[tuple[Site, str]]:
    """The strings that name something in Keras, each with the module that should have it."""
    for call in dict.fromkeys([*uses.each(ast.Call), *uses.code.calls("compile")]):
        positions = _POSITIONS.get(call.callee, {})
        for keyword, family in _FAMILIES.items():
            argument = call.argument(keyword, positions.get(keyword))
            if argument and keyword in accepted(uses, call)[0]:
                origin = uses.code.origin(argument)
                items = origin.items if isinstance(origin.node, ast.List) else [argument]
                yield from ((item, family) for item in items if type(uses.code.value(item)) is str)


def known_identifiers(family: str) -> set[str]:
    names = public_names(keras_name(family)) + (public_names(keras_name("losses")) if family == "metrics" else [])
    names = [name for name in names if name not in ("get", "serialize", "deserialize")]
    if family == "optimizers":
        return {name.lower() for name in names}
    snake_case = {re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z])", "_", name).lower() for name in names}
    return snake_case | set(keras_name("utils.get_custom_objects")()) | set(_ALIASES.get(family, _SHORT_NAMES))
