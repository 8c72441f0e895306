"""The steps that change the values of some data and raise nothing if they are left out, such as a scaler or `/ 255`."""

from __future__ import annotations

import ast
from dataclasses import dataclass, replace
from types import ModuleType

from gpudoctor.core.objects import attribute, is_a
from gpudoctor.probes.shapes import shape_of
from gpudoctor.repair.code import Code
from gpudoctor.scene.invocations import is_local, outermost
from gpudoctor.scene.preparation import same_values, step_at
from gpudoctor.source.site import Site
from gpudoctor.source.trace import assigned_to

_LONGEST_WAY = 80
_SIGNS: dict[type, str] = {ast.Div: "/", ast.Mult: "*", ast.Sub: "-", ast.Add: "+"}
_ON_EACH_VALUE = ("log", "log1p", "log2", "log10", "sqrt")
_NORMALISERS = ("preprocess_input", "normalize", "scale", "minmax_scale", "zscore", "per_image_standardization")
_STATISTICS = ("mean", "std", "min", "max", "median", "ptp", "nanmean", "nanstd")
_REARRANGE = ("reshape", "expand_dims", "transpose", "flatten", "ravel", "squeeze", "append", "stack")


@dataclass(frozen=True, eq=False)
class Scaling:
    site: Site
    kind: str  # "/", "*", "-", "+", "fitted", or the function's name
    template: str = ""  # code with `{}` for the data; empty where the step cannot be repeated
    operand: Site | None = None  # the number, the statistic or the fitted object
    is_by_column: bool = False  # so it needs the data in the shape that it had here
    is_rearranged_later: bool = False

    @property
    def is_arithmetic(self) -> bool:
        return self.kind in _SIGNS.values()


def scalings_of(code: Code, site: Site) -> list[Scaling]:
    """Those on the way to some data, in the order in which they are made."""
    found = _on_the_way(code, site)[::-1]
    while found and _only_makes_data(code, found):
        del found[0]
    return found


def _only_makes_data(code: Code, scalings: list[Scaling]) -> bool:
    """Whether the first is a sum or product such as that in `noise * 40 + 300`, with which no preparation begins."""
    first, factor = scalings[0], code.value(scalings[0].operand)
    if first.kind == "+":
        return not any(scaling.kind in _ON_EACH_VALUE for scaling in scalings[1:2])
    return first.kind == "*" and not (type(factor) is float and factor < 0.01)


def _on_the_way(code: Code, start: Site, end: str = "") -> list[Scaling]:
    """The last first, back to the data's source or to a variable named `end`."""
    found: list[Scaling] = []
    site: Site | None = start
    is_rearranged = False
    for _ in range(_LONGEST_WAY):
        if site is None or site.name == end:
            break
        scalings, earlier = _one_step(code, site)
        found += [replace(scaling, is_rearranged_later=is_rearranged) for scaling in scalings]
        is_rearranged = is_rearranged or _rearranges(code, site)
        site = earlier
    return found


def _rearranges(code: Code, site: Site) -> bool:
    if isinstance(site.node, ast.Subscript):
        return same_values(code, site) is None
    return site.callee in _REARRANGE or site.attr == "T" or isinstance(site.node, ast.List | ast.ListComp)


def _one_step(code: Code, site: Site) -> tuple[list[Scaling], Site | None]:
    """What an expression does to the values, and the data to which it does that."""
    if site.name:
        return _in_place(code, site), _before_the_name(code, site)
    if isinstance(node := site.node, ast.BinOp):
        data, operand = site.at(node.left), site.at(node.right)
        if _is_a_number(code, data):
            return _arithmetic(code, site, data, is_first=True), operand
        return _arithmetic(code, site, operand), data
    if isinstance(node, ast.Call):
        return _called(code, site)
    if isinstance(node, ast.ListComp):
        return [], site.at(node.elt)
    if isinstance(node, ast.Attribute | ast.Subscript):
        return [], code.step(site) or site.holder
    return [], next(iter(site.items), None)


def _before_the_name(code: Code, name: Site) -> Site | None:
    sources = code.sources(name, name.text)
    appends = (call for source in sources for call in source.calls("append") if call.func.holder.name == name.text)
    if appended := next((item for call in appends for item in call.arguments), None):
        return appended
    if sources and isinstance(loop := sources[0].node, ast.For):
        return sources[0].at(loop.iter)
    return (assigned_to(sources[0], name.text) if sources else None) or same_values(code, name)


def _in_place(code: Code, name: Site) -> list[Scaling]:
    """`X /= 255`, and steps on some columns, as in `df[numeric] = scaler.fit_transform(df[numeric])`."""
    found = []
    sources = code.sources(name, name.text)
    for change in reversed([part for source in sources for part in source.walk((ast.Assign, ast.AugAssign))]):
        node = change.node
        if isinstance(node, ast.AugAssign) and change.at(node.target).name == name.text:
            found += _arithmetic(code, change, change.at(node.value))
        elif isinstance(node, ast.Assign) and _is_part_of(change.at(node.targets[0]), name):
            value = change.at(node.value)
            if change.at(node.targets[0]).text in value.text:
                steps = (step for step in _on_the_way(code, value, name.text) if step.kind not in ("+", "*"))
                found += [replace(step, template="") for step in steps]
    return found


def _is_part_of(target: Site, name: Site) -> bool:
    return not target.name and name.text in (target.holder.name, target.holder.holder.name)


def _is_a_number(code: Code, site: Site) -> bool:
    value = code.value(site)
    return type(value) in (int, float) or is_a(value, "number")


def _arithmetic(code: Code, site: Site, operand: Site, is_first: bool = False) -> list[Scaling]:
    sign, is_number = _SIGNS.get(type(getattr(site.node, "op", None))), _is_a_number(code, operand)
    origin = code.origin(operand)
    is_statistic = any(code.origin(part).callee in _STATISTICS for part in origin.walk())
    if sign is None or not (is_number or is_statistic or len(shape_of(code.value(operand)) or ()) == 1):
        return []
    text = operand.text if isinstance(operand.node, ast.Constant) else operand.operand
    if not is_number and (code.value(operand) is None or is_a(code.value(operand), "Series")):
        text = f"{code.spell('numpy.asarray')}({operand.text})"  # a Series would look for its labels in an array
    template = f"({text} {sign} {{}})" if is_first else f"({{}} {sign} {text})"
    return [Scaling(site, sign, template if _is_unchanged(code, operand) else "", operand, not is_number)]


def _is_unchanged(code: Code, operand: Site) -> bool:
    """Whether its text would give the same value anywhere today."""
    if any(is_local(part.text, operand) for part in operand.walk(ast.Name)):
        return False
    return code.usable(operand.text, outermost(operand), None) == operand.text


def _called(code: Code, call: Site) -> tuple[list[Scaling], Site | None]:
    data = next(iter(call.arguments), None)
    step = step_at(code, call)
    if step and (call.callee.endswith("transform") or is_a(code.called(call), "Normalization")):
        function = f"{step.tool.text}.transform" if call.callee.endswith("transform") else step.tool.text
        return [Scaling(call, "fitted", f"{function}({{}}){step.dense}", step.tool, is_by_column=True)], data
    if call.callee == "map" and call.receiver:
        return _mapped(code, call), call.receiver
    if call.callee.startswith("flow") and call.receiver:
        return _of_a_generator(code, code.origin(call.receiver)), data
    if earlier := same_values(code, call):
        return [], earlier
    is_a_method = call.receiver and not _is_a_module(code, call.receiver) and not step
    return _of_a_function(code, call), call.receiver if is_a_method else data


def _is_a_module(code: Code, site: Site) -> bool:
    return issubclass(type(code.value(site)), ModuleType) or (bool(site.attr) and _is_a_module(code, site.holder))


def _of_a_function(code: Code, call: Site) -> list[Scaling]:
    if call.callee in _ON_EACH_VALUE:
        return [Scaling(call, call.callee, f"{call.func.text}({{}})")]
    if call.callee in _NORMALISERS:
        return [Scaling(call, call.callee)]
    is_rescaling = is_a(code.called(call), "Rescaling") or call.func.callee == "Rescaling"
    return [Scaling(call, "/")] if is_rescaling or call.callee == "convert_image_dtype" else []


def _mapped(code: Code, call: Site) -> list[Scaling]:
    given = call.argument("map_func", 0)
    function = given and code.definition(given)
    return _on_the_way(code, function.results[0]) if function and function.results else []


def _of_a_generator(code: Code, made: Site) -> list[Scaling]:
    factor, function = made.argument("rescale"), made.argument("preprocessing_function")
    found = _rescaled_by(code, factor) if factor else []
    return found + ([Scaling(function, function.attr or function.text)] if function else [])


def _rescaled_by(code: Code, factor: Site) -> list[Scaling]:
    template = f"({{}} * {factor.operand})" if _is_unchanged(code, factor) else ""
    return [Scaling(factor, "*", template, factor)]


def width_of(code: Code, scaling: Scaling) -> int | None:
    """How many columns a step by column takes."""
    operand = code.value(scaling.operand)
    return attribute(operand, "n_features_in_") if scaling.kind == "fitted" else (shape_of(operand) or (None,))[-1]
