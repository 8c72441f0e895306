"""Build a model with the sizes that its saved weights have."""

from __future__ import annotations

import ast
import re
from dataclasses import dataclass
from typing import Any

from gpudoctor.core.objects import attribute, distinct, is_a
from gpudoctor.edits.layers import take_out
from gpudoctor.parse.phrase import Shape
from gpudoctor.probes.layers import RECURRENT, all_layers, name_of, unwrapped
from gpudoctor.probes.library import is_subclass
from gpudoctor.probes.saved_weights import Pair
from gpudoctor.repair.code import Code
from gpudoctor.scene.layer_sites import site_of_layer
from gpudoctor.source.changes import Change
from gpudoctor.source.site import Site


@dataclass(frozen=True, eq=False)
class Setting:
    """An argument of a layer that had another value when the weights were saved."""

    layer: Any
    keyword: str
    own: Any
    saved: Any
    site: Site | None

    def __str__(self) -> str:
        return f'layer "{name_of(self.layer)}" was saved with `{self.keyword}={self.saved}` and now has {self.own}'


def settings_of(code: Code, model: Any, pairs: list[Pair]) -> list[Setting]:
    layers = [unwrapped(layer) for layer in all_layers(model)] or [model]
    found = []
    for pair in (pair for pair in pairs if pair.differs and pair.own and pair.saved):
        layer = unwrapped(pair.layer)
        for keyword, position, saved in _saved_arguments(layer, pair.saved):
            own = attribute(layer, keyword)
            if own != saved:
                call = site_of_layer(code, layer, distinct(layers))
                site = call and (call.argument(keyword, position))
                found.append(Setting(pair.layer, keyword, own, saved, site))
    return found


def resize(code: Code, settings: list[Setting]) -> list[Change]:
    """Each size changes at its origin, unless layers that share an origin disagree. Empty if one cannot be changed."""
    sites = [setting.site for setting in settings if setting.site]
    if len(sites) < len(settings) or any(_is_loop_item(site) for site in sites):
        return []
    wanted = [_solved(code, site, setting.saved) for site, setting in zip(sites, settings, strict=True)]
    if len(set(wanted)) > len(dict(wanted)):
        wanted = [(site, setting.saved) for site, setting in zip(sites, settings, strict=True)]
    return (
        [site.replace(str(value)) for site, value in dict(wanted).items()]
        if len(set(wanted)) == len(dict(wanted))
        else []
    )


def unseen_settings(code: Code, settings: list[Setting]) -> list[str]:
    """The builder's parameters that its calls set differently, and that leave no mark on the weights' shapes."""
    unseen = []
    for builder in dict.fromkeys(filter(None, (setting.site and setting.site.function for setting in settings))):
        sizing = {part.name for setting in settings if setting.site for part in code.upstream(setting.site)}
        calls = code.calls_anywhere(builder.defines) if builder.defines else []
        for position, parameter in enumerate(builder.parameters):
            passed = (call.argument(parameter, position) or call.keywords.get(None) for call in calls)
            shapes_layers = any(
                part.name == parameter for call in builder.calls() if _makes_a_layer(code, call) for part in call.walk()
            )
            if parameter not in sizing and shapes_layers and len({site and site.text for site in passed}) > 1:
                unseen.append(parameter)
    return unseen


def _makes_a_layer(code: Code, call: Site) -> bool:
    """Dropout changes nothing that a loaded model predicts."""
    return (
        is_subclass(code.called(call), "Layer")
        and "Dropout" not in call.callee
        and call.callee not in ("Sequential", "Model")
    )


def repeat_as_saved(code: Code, pairs: list[Pair]) -> list[Change]:
    """A loop makes the hidden layers, from a count or from a list of widths."""
    for kind in ("Conv2D", "Conv1D", "Dense"):
        calls = code.calls(kind)
        loops = [(index, around) for index, call in enumerate(calls) if (around := _loop_around(call))]
        named = [
            (found[1] or "0", pair)
            for pair in pairs
            if pair.saved and (found := re.fullmatch(rf"{kind.lower()}(?:_(\d+))?", pair.name))
        ]
        widths = [other_pair.saved[0][-1] for _, other_pair in sorted(named, key=lambda pair: int(pair[0]))]
        if len(loops) != 1 or (
            not any(pair.differs for _, pair in named)
            and len(widths) == sum(type(pair.layer).__name__ == kind for pair in pairs)
        ):
            continue
        index, items = loops[0]
        widths = widths[index : len(widths) - (len(calls) - index - 1)]
        if type(code.value(items)) in (list, tuple):
            return [code.origin(items).replace(str(widths))]
        times = items.argument("", 0) if items.callee == "range" and not items.argument("", 1) else None
        if times and code.value(times) != len(widths):
            return [code.origin(times).replace(str(len(widths)))]
    return []


def without_new_layers(code: Code, model: Any, pairs: list[Pair]) -> list[Change]:
    """The model is the saved one with layers added: switch them off, or take them out."""
    waiting = [pair for pair in pairs if pair.saved]
    added = []
    for pair in (pair for pair in pairs if pair.own):
        same = next((other_pair for other_pair in waiting if sorted(other_pair.saved) == sorted(pair.own)), None)
        if same:
            waiting.remove(same)
        else:
            added.append(site_of_layer(code, pair.layer, all_layers(model)))
    changes = [_taken_out(code, site) for site in added if site]
    return (
        []
        if waiting or len(changes) < len(added) or not all(changes)
        else [change for own in changes for change in own]
    )


def _taken_out(code: Code, call: Site) -> list[Change]:
    condition = next(
        (around.at(around.node.test) for around in call.ancestors() if isinstance(around.node, ast.If)), None
    )
    if condition and code.value(condition) is True:
        return [code.origin(condition).replace("False")]
    is_repeated = call.parent and call.parent.callee == "add" and _loop_around(call)
    return [] if is_repeated else take_out(call)


def _is_loop_item(site: Site) -> bool:
    targets = (
        generator.target
        for loop in site.ancestors()
        for generator in getattr(loop.node, "generators", [loop.node])
        if hasattr(generator, "iter")
    )
    return any(getattr(target, "id", "") == site.name for target in targets)


def _loop_around(call: Site) -> Site | None:
    """What the loop that builds the layer runs over."""
    for around in call.ancestors():
        if isinstance(around.node, ast.ListComp):
            return around.at(around.node.generators[0].iter)
        if isinstance(around.node, ast.For) and not around.calls("load_weights"):
            return around.at(around.node.iter)
    return None


def _solved(code: Code, site: Site, value: Any) -> tuple[Site, Any]:
    """`2 * width` must become 64: so `width` must become 32."""
    site = code.origin(site)
    node = site.node
    if isinstance(node, ast.BinOp) and type(value) is int:
        for variable, other in ((node.left, node.right), (node.right, node.left)):
            factor = other.value if isinstance(other, ast.Constant) and type(other.value) is int else 0
            if factor and isinstance(node.op, ast.Mult) and value % factor == 0:
                return _solved(code, site.at(variable), value // factor)
            if factor and isinstance(node.op, ast.FloorDiv) and other is node.right:
                return _solved(code, site.at(variable), value * factor)
    return site, value


def _saved_arguments(layer: Any, shapes: list[Shape]) -> list[tuple[str, int, Any]]:
    kernel = shapes[0]
    if is_a(layer, "Embedding") and len(kernel) == 2:
        return [("input_dim", 0, kernel[0]), ("output_dim", 1, kernel[1])]
    if is_a(layer, "Dense") and len(kernel) == 2:
        return [("units", 0, kernel[1])]
    if is_a(layer, *RECURRENT) and len(shapes) > 1:
        return [("units", 0, shapes[1][0])]
    if attribute(layer, "filters") and len(kernel) > 2:
        filters = (
            kernel[-2]
            if "Transpose" in type(layer).__name__
            else max(shapes[:2], key=lambda shape: (len(shape), shape[-1] or 0))[-1]
        )
        return [("filters", 0, filters), ("kernel_size", 1, kernel[:-2])]
    return []
