"""Find the call in the user's source that made a live layer."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from gpudoctor.core.objects import attribute, is_a
from gpudoctor.probes.layers import kind_of, name_of
from gpudoctor.repair.code import Code
from gpudoctor.source.site import Site

_LEADING_ARGUMENTS = ("input_dim", "units", "filters", "target_shape")
_HAVE_A_WIDTH = ("Dense", "Conv1D", "Conv2D", "LSTM", "GRU")
_COUNTS_OUTPUTS = re.compile(r"class|label|categor|out|target|tag|vocab|horizon", re.IGNORECASE)


def site_of_layer(code: Code, layer: Any, layers: Sequence[Any]) -> Site | None:
    """The call that made a layer, if one clearly did. `layers` are all those of the model, in order."""
    calls = code.calls(kind_of(layer))
    named = [call for call in calls if code.value(call.argument("name")) == name_of(layer)]
    fitting = named or [call for call in calls if _could_make(code, call, layer)]
    if len(fitting) <= 1:
        return fitting[0] if fitting else None
    lookalikes = _lookalikes(code, layer, layers, fitting)
    position = next((index for index, other in enumerate(lookalikes) if other is layer), None)
    if position is None:
        return None
    if len(lookalikes) == len(fitting):
        return fitting[position]
    return fitting[-1] if position == len(lookalikes) - 1 else None


def _lookalikes(code: Code, layer: Any, layers: Sequence[Any], calls: list[Site]) -> list[Any]:
    """The layers of its class that these calls could have made, without the copies that `Bidirectional` makes."""
    same_class = (other for other in layers if type(other) is type(layer))
    written = (other for other in same_class if other is layer or not name_of(other).startswith("backward_"))
    return [other for other in written if any(_could_make(code, call, other) for call in calls)]


def width_site(code: Code, call: Site) -> Site | None:
    """Where an output layer's width is set. A setting that hidden layers may share is left alone."""
    argument = call.argument("units", 0) or call.argument("filters")
    if argument is None:
        return None
    origin = code.origin(argument)
    other_widths = (other.argument("units", 0) for other in code.calls(*_HAVE_A_WIDTH) if other != call)
    is_shared = any(width and code.origin(width) == origin for width in other_widths)
    return argument if is_shared and not _COUNTS_OUTPUTS.search(argument.text) else origin


def pretrained_calls(code: Code) -> list[Site]:
    """The calls that make one of `keras.applications`."""
    return [call for call in code.calls() if call.callee[:1].isupper() and _is_an_application(code, call)]


def _is_an_application(code: Code, call: Site) -> bool:
    maker = code.called(call)
    return "applications." in call.text or (is_a(maker, "function") and ".applications." in maker.__module__)


def _could_make(code: Code, call: Site, layer: Any) -> bool:
    leading = next((name for name in _LEADING_ARGUMENTS if attribute(layer, name) is not None), None)
    arguments = {"name": call.argument("name"), "return_sequences": call.argument("return_sequences")}
    if leading:
        arguments[leading] = call.argument(leading, 0)
    values = {name: code.value(site) for name, site in arguments.items()}
    return all(value == attribute(layer, name) for name, value in values.items() if type(value) in (int, str, bool))
