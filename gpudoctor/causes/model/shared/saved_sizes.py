"""Build a model with the sizes that its saved weights have."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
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
    settings = []
    for pair in (pair for pair in pairs if pair.differs and pair.own and pair.saved):
        layer = unwrapped(pair.layer)
        for keyword, position, saved in _saved_arguments(layer, pair.saved):
            own = attribute(layer, keyword)
            if own != saved:
                call = site_of_layer(code, layer, distinct(layers))
                site = call and (call.argument(keyword, position))
                settings.append(Setting(pair.layer, keyword, own, saved, site))
    return settings


def resize(code: Code, settings: list[Setting]) -> list[Change]:
    """Each size changes at its origin, unless layers that share an origin disagree. Empty if one cannot be changed."""
    at_use = [(setting.site, setting.saved) for setting in settings if setting.site]
    if len(at_use) < len(settings) or any(_is_loop_item(site) for site, _ in at_use):
        return []
    at_origin = [_solved(code, site, value) for site, value in at_use]
    for wanted in (at_origin, at_use):
        has_one_value_each = len(set(wanted)) == len(dict(wanted))
        if has_one_value_each:
            return [site.replace(str(value)) for site, value in dict(wanted).items()]
    return []


def unseen_settings(code: Code, settings: list[Setting]) -> list[str]:
    """The builder's parameters that its calls set differently, and that leave no mark on the weights' shapes."""
    sites = [setting.site for setting in settings if setting.site]
    sizing = {part.name for site in sites for part in code.upstream(site)}
    builders = dict.fromkeys(site.function for site in sites if site.function)
    return [
        parameter
        for builder in builders
        for parameter in _varied_parameters(code, builder)
        if parameter not in sizing and _goes_into_a_layer(code, builder, parameter)
    ]


def _varied_parameters(code: Code, builder: Site) -> Iterator[str]:
    calls = code.calls_anywhere(builder.defines) if builder.defines else []
    for position, parameter in enumerate(builder.parameters):
        passed = (call.argument(parameter, position) or call.keywords.get(None) for call in calls)
        if len({site and site.text for site in passed}) > 1:
            yield parameter


def _goes_into_a_layer(code: Code, builder: Site, parameter: str) -> bool:
    layers = (call for call in builder.calls() if _makes_a_layer(code, call))
    return any(part.name == parameter for call in layers for part in call.walk())


def _makes_a_layer(code: Code, call: Site) -> bool:
    """Dropout changes nothing that a loaded model predicts."""
    return (
        is_subclass(code.called(call), "Layer")
        and "Dropout" not in call.callee
        and call.callee not in ("Sequential", "Model")
    )


def repeat_as_saved(code: Code, pairs: list[Pair]) -> list[Change]:
    """Have the loop that makes the hidden layers, from a count or a list of widths, make the saved ones."""
    changes = (_repeat_kind(code, kind, pairs) for kind in ("Conv2D", "Conv1D", "Dense"))
    return next(([change] for change in changes if change), [])


def _repeat_kind(code: Code, kind: str, pairs: list[Pair]) -> Change | None:
    calls, saved = code.calls(kind), _saved_in_order(kind, pairs)
    loops = [(index, items) for index, call in enumerate(calls) if (items := _loop_around(call))]
    has_as_many = len(saved) == sum(type(pair.layer).__name__ == kind for pair in pairs)
    if len(loops) != 1 or _lacks_a_kind(pairs, kind) or (has_as_many and not any(pair.differs for pair in saved)):
        return None
    before, items = loops[0]
    after = len(calls) - before - 1
    widths = [pair.saved[0][-1] for pair in saved[before : len(saved) - after]]
    if type(code.value(items)) in (list, tuple):
        return code.origin(items).replace(str(widths))
    times = items.argument("", 0) if items.callee == "range" and not items.argument("", 1) else None
    if times and code.value(times) != len(widths):
        return code.origin(times).replace(str(len(widths)))
    return None


def _lacks_a_kind(pairs: list[Pair], repeated: str) -> bool:
    """Whether the file has layers, such as normalisations, of which more passes of the loop would make none."""
    own = [name for pair in pairs if pair.own for name in (type(pair.layer).__name__, name_of(pair.layer))]
    made = {_kind_in(name) for name in [repeated, *own]}
    return any(_kind_in(pair.name) not in made for pair in pairs if pair.saved and not pair.own)


def _kind_in(name: str) -> str:
    return re.sub(r"_\d+$|_", "", name.rpartition("/")[2]).lower()


def _saved_in_order(kind: str, pairs: list[Pair]) -> list[Pair]:
    """The saved layers of one class, by the numbers in the names that Keras gave them: `dense`, `dense_1`."""
    numbered = []
    for pair in pairs:
        if pair.saved and (name := re.fullmatch(rf"{kind.lower()}(?:_(\d+))?", pair.name)):
            numbered.append((int(name[1] or 0), pair))
    return [pair for _, pair in sorted(numbered, key=lambda entry: entry[0])]


def without_new_layers(code: Code, model: Any, pairs: list[Pair]) -> list[Change]:
    """The model is the saved one with layers added: switch them off, or take them out."""
    unmatched = [sorted(pair.saved) for pair in pairs if pair.saved]
    changes = []
    for pair in pairs:
        if sorted(pair.own) in unmatched:
            unmatched.remove(sorted(pair.own))
        elif pair.own:
            site = site_of_layer(code, pair.layer, all_layers(model))
            removal = _taken_out(code, site) if site else []
            if not removal:
                return []
            changes += removal
    return [] if unmatched else changes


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
