"""Find the call in the user's source that made a live layer."""

from __future__ import annotations

import ast
import re
from collections.abc import Sequence
from typing import Any

from gpudoctor.core.objects import attribute, is_a
from gpudoctor.probes.layers import kind_of, name_of
from gpudoctor.repair.code import Code
from gpudoctor.source.site import Site

_LEADING_ARGUMENTS = ("input_dim", "units", "filters", "target_shape")
_COUNTS_OUTPUTS = re.compile(r"class|label|categor|out|target|tag|vocab|horizon", re.IGNORECASE)


def site_of_layer(code: Code, layer: Any, layers: Sequence[Any]) -> Site | None:
    """`layers` are all those of the model, in order. None unless one call clearly made this layer."""
    calls = code.calls(kind_of(layer))
    named = [call for call in calls if code.value(call.argument("name")) == name_of(layer)]
    fitting = named or [call for call in calls if _could_make(code, call, layer)]
    if len(fitting) <= 1:
        return fitting[0] if fitting else None
    twins = [
        other_layer
        for other_layer in layers
        if type(other_layer) is type(layer) and any(_could_make(code, call, other_layer) for call in fitting)
    ]
    twins = [
        twin for twin in twins if twin is layer or not name_of(twin).startswith("backward_")
    ]  # Bidirectional's copy
    position = next((index for index, twin in enumerate(twins) if twin is layer), None)
    if position is not None and len(twins) == len(fitting):
        return fitting[position]
    return fitting[-1] if position == len(twins) - 1 else None


def width_site(code: Code, call: Site) -> Site | None:
    """Where an output layer's width is set. A setting that hidden layers may share is left alone."""
    given = call.argument("units", 0) or call.argument("filters")
    if given is None:
        return None
    origin = code.origin(given)
    widths = (
        site.argument("units", 0) for site in code.calls("Dense", "Conv1D", "Conv2D", "LSTM", "GRU") if site != call
    )
    shared = any(width and code.origin(width) == origin for width in widths)
    return given if shared and not _COUNTS_OUTPUTS.search(given.text) else origin


def pretrained_calls(code: Code) -> list[Site]:
    """The calls that make one of `keras.applications`."""
    makers = ((call, code.value(call.func)) for call in code.calls() if isinstance(call.node, ast.Call))
    return [
        call
        for call, maker in makers
        if call.callee[:1].isupper()
        and ("applications." in call.text or (is_a(maker, "function") and ".applications." in maker.__module__))
    ]


def _could_make(code: Code, call: Site, layer: Any) -> bool:
    leading = next((name for name in _LEADING_ARGUMENTS if attribute(layer, name) is not None), None)
    given = {"name": call.argument("name"), "return_sequences": call.argument("return_sequences")}
    if leading:
        given[leading] = call.argument(leading, 0)
    values = {name: code.value(site) for name, site in given.items()}
    return all(value == attribute(layer, name) for name, value in values.items() if type(value) in (int, str, bool))
