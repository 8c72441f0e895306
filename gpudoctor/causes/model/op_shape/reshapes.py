"""A reshape to a size that the tensor does not have."""

from __future__ import annotations

import ast
import math
from typing import TYPE_CHECKING, Any

from gpudoctor.causes.cause import Finding, Match
from gpudoctor.core.diagnosis import Fix
from gpudoctor.edits.images import resize_decoded
from gpudoctor.parse.phrase import Shape
from gpudoctor.probes import pipeline
from gpudoctor.probes.layers import input_shapes
from gpudoctor.probes.shapes import shape_of
from gpudoctor.repair.code import Code
from gpudoctor.scene.input_sites import declared_shape, set_shape
from gpudoctor.scene.media_files import DECODERS
from gpudoctor.source.site import Site, name_at

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene


def wrong_reshape(scene: Scene, match: Match) -> Finding | None:
    code = scene.code
    if "given" in match and "target" in match:
        return _reshape_layer(code, _values_in(match.shape("given")), match.shape("target"))
    if "n" not in match or not ("wanted" in match or "row" in match):
        return None
    values, wanted = match.number("n"), match.number("wanted" if "wanted" in match else "row")
    for call in code.calls("reshape"):
        tensor, site = call.argument("tensor", 0), call.argument("shape", 1) or call.argument("newshape")
        if tensor and site and _asks_for(code.value(site), wanted):
            return _reshape_call(scene, tensor, site, values, wanted)
    return None


def _values_in(shape: Shape) -> int:
    """The product of the sizes that are known."""
    return math.prod(size or 1 for size in shape)


def _asks_for(shape: Any, values: int) -> bool:
    is_a_shape = type(shape) in (list, tuple) and all(type(size) is int for size in shape)
    return is_a_shape and abs(math.prod(shape)) == values


def _reshape_call(scene: Scene, tensor: Site, site: Site, values: int, wanted: int) -> Finding:
    """`tensor` has `values`, and the shape at `site` needs `wanted`."""
    code, name = scene.code, name_at(tensor, "the tensor")
    shape = code.value(site)
    headline = f"`{name}` has {values} values, but is reshaped to `{site.text}`, which needs {wanted}"
    if -1 in shape:
        return _flattening(code, tensor, site, shape) or Finding(f"{headline} for each row", set_in=site.location)
    is_image = len(shape) == 3 and code.upstream(tensor, *DECODERS, "decode_raw")
    fixes, note = _image(scene, tensor, site, tuple(shape), values) if is_image else ([], "")
    return Finding(headline, [f"`{site.text}` is {list(shape)}. {note}"], fixes, set_in=_setting(code, site).location)


def _setting(code: Code, shape: Site) -> Site:
    """Where the first size of a shape is set."""
    origin = code.origin(shape)
    first = next(iter(getattr(origin.node, "elts", [])), origin.node)
    return code.origin(origin.at(first.value if isinstance(first, ast.Starred) else first))


def _flattening(code: Code, tensor: Site, site: Site, shape: list[int]) -> Finding | None:
    origin, actual = code.origin(site), shape_of(code.value(tensor))
    if len(shape) != 2 or shape[0] != -1 or not isinstance(origin.node, ast.List | ast.Tuple):
        return None
    width, described, is_known = f"{code.spell('math.prod')}({tensor.operand}.shape[1:])", "another size", False
    if actual and None not in actual[1:]:
        width, is_known = str(_values_in(actual[1:])), True
        described = f"{actual}, with {width} values a sample"
    row = origin.items[1]
    headline = f"`{name_at(tensor, 'The tensor')}` is flattened to rows of {shape[1]}, but it is {described}"
    fix = code.fix("Flatten to the real width", row.replace(width))
    return Finding(headline, fixes=[fix], set_in=row.location, probed=is_known)


def _image(scene: Scene, tensor: Site, site: Site, shape: tuple[int, ...], values: int) -> tuple[list[Fix | None], str]:
    """The fixes for a decoded image that does not have this shape, and a note on what it has."""
    code, (height, width, channels) = scene.code, shape
    decoder = next(iter(code.upstream(tensor, *DECODERS)), None)
    if decoder and not decoder.argument("channels", 1) and values / (height * width) in (1, 3, 4):
        fix = code.fix(f"Decode every image to {channels} channels", decoder.set_argument("channels", str(channels)))
        return [fix], f"This image has {values // (height * width)} channels."
    side = math.isqrt(values // channels)
    is_square = side * side * channels == values
    declare = _use_own_size(code, site, side, channels) if is_square else None
    resize = _resize(code, tensor, decoder, shape) if decoder else None
    model_needs_it = scene.model is not None and any(wanted[1:] == shape for wanted in input_shapes(scene.model))
    fixes = [resize, declare] if model_needs_it or _some_fit(scene) else [declare, resize]
    return fixes, f"{values} values are an image of {side} by {side} by {channels}." if is_square else ""


def _use_own_size(code: Code, shape: Site, side: int, channels: int) -> Fix | None:
    setting = _setting(code, shape)
    if type(code.value(setting)) in (list, tuple) and len(code.value(setting)) == 2:  # as in `[*IMAGE_SIZE, 3]`
        sizes = [(setting, f"[{side}, {side}]")]
    else:
        sizes = set_shape(code, shape, (side, side, channels))
    return code.fix(f"Use the images' own size, {side}", [site.replace(text) for site, text in sizes])


def _resize(code: Code, tensor: Site, decoder: Site, shape: tuple[int, ...]) -> Fix | None:
    changes, cost = resize_decoded(code, tensor, decoder, shape)
    return code.fix("Resize the images", changes, consequences=[cost])


def _some_fit(scene: Scene) -> bool:
    """Whether the pipeline gives anything before it fails, which means that the images differ in size."""
    stages = [stage for dataset in scene.datasets[:1] for stage in pipeline.stages(dataset) if "Reshape" in stage.ops]
    return any(True for stage in stages[:1] for _ in pipeline.elements(stage.dataset, scene.budget))


def _reshape_layer(code: Code, values: int, target: Shape) -> Finding | None:
    sites = (call.argument("target_shape", 0) for call in code.calls("Reshape"))
    site = next((site for site in sites if site and declared_shape(code, site) == target), None)
    if site is None or None in target:
        return None
    wanted, grid = _values_in(target), _values_in(target[:-1])
    units = _units_before(code, site)
    widen = units.replace(" * ".join(map(str, target))) if units and code.value(units) == values else None
    sizes = set_shape(code, site, (*target[:-1], values // grid)) if values % grid == 0 else []
    return Finding(
        f"`Reshape` to {target} needs {wanted} values a sample, but gets {values}",
        fixes=[
            code.fix(f"Give the dense layer {wanted} units", widen),
            code.fix("Reshape to the values that there are", [size.replace(text) for size, text in sizes]),
        ],
        set_in=code.origin(site).location,
    )


def _units_before(code: Code, site: Site) -> Site | None:
    """Where the units are set, if the last layer to set a shape before this site is a `Dense`."""
    earlier = [call for call in code.calls("Dense", "Flatten", "Conv2D", "Input", "Reshape") if _precedes(call, site)]
    units = earlier[-1].argument("units", 0) if earlier and earlier[-1].callee == "Dense" else None
    return units and code.origin(units)


def _precedes(call: Site, site: Site) -> bool:
    ends, starts = (call.node.end_lineno or 0, call.node.end_col_offset or 0), (site.node.lineno, site.node.col_offset)
    return call.statement < site.statement or (call.statement is site.statement and ends <= starts)
