"""A reshape to a size that the tensor does not have."""

from __future__ import annotations

import ast
import math
from typing import TYPE_CHECKING

from gpudoctor.causes.cause import Finding, Match
from gpudoctor.core.diagnosis import Fix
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
        return _reshape_layer(code, math.prod(size or 1 for size in match.shape("given")), match.shape("target"))
    if "n" not in match or not ("wanted" in match or "row" in match):
        return None
    values, wanted = match.number("n"), match.number("wanted" if "wanted" in match else "row")
    for call in code.calls("reshape"):
        tensor, site = call.argument("tensor", 0), call.argument("shape", 1) or call.argument("newshape")
        shape = code.value(site)
        if not (tensor and site and type(shape) in (list, tuple) and all(type(size) is int for size in shape)):
            continue
        if abs(math.prod(shape)) == wanted:
            name = name_at(tensor, "the tensor")
            headline = f"`{name}` has {values} values, but is reshaped to `{site.text}`, which needs {wanted}"
            if -1 in shape:
                return _flattening(code, tensor, site, shape) or Finding(
                    f"{headline} for each row", set_in=site.location
                )
            is_image = len(shape) == 3 and code.upstream(tensor, *DECODERS, "decode_raw")
            fixes, note = _image(scene, tensor, site, tuple(shape), values) if is_image else ([], "")
            return Finding(
                headline, [f"`{site.text}` is {list(shape)}. {note}"], fixes, set_in=_setting(code, site).location
            )
    return None


def _setting(code: Code, shape: Site) -> Site:
    """Where the first size of a shape is set."""
    origin = code.origin(shape)
    first = next(iter(getattr(origin.node, "elts", [])), origin.node)
    return code.origin(origin.at(first.value if isinstance(first, ast.Starred) else first))


def _flattening(code: Code, tensor: Site, site: Site, shape: list[int]) -> Finding | None:
    origin, given = code.origin(site), shape_of(code.value(tensor))
    if len(shape) != 2 or shape[0] != -1 or not isinstance(origin.node, ast.List | ast.Tuple):
        return None
    row = origin.items[1]
    known = given and None not in given[1:]
    width = str(math.prod(size or 1 for size in given[1:])) if given and known else ""
    change = row.replace(width or f"{code.spell('math.prod')}({tensor.operand}.shape[1:])")
    actual = f"{given}, with {width} values a sample" if known else "another size"
    headline = f"`{name_at(tensor, 'The tensor')}` is flattened to rows of {shape[1]}, but it is {actual}"
    return Finding(
        headline, fixes=[code.fix("Flatten to the real width", change)], set_in=row.location, probed=bool(known)
    )


def _image(scene: Scene, tensor: Site, site: Site, shape: tuple[int, ...], values: int) -> tuple[list[Fix | None], str]:
    code, (height, width, channels) = scene.code, shape
    decoders = code.upstream(tensor, *DECODERS)
    if decoders and not decoders[0].argument("channels", 1) and values / (height * width) in (1, 3, 4):
        fix = code.fix(
            f"Decode every image to {channels} channels", decoders[0].set_argument("channels", str(channels))
        )
        return [fix], f"This image has {values // (height * width)} channels."
    side = math.isqrt(values // channels)
    is_square = side * side * channels == values
    setting = _setting(code, site)
    sizes = (
        [(setting, f"[{side}, {side}]")]
        if type(code.value(setting)) in (list, tuple) and len(code.value(setting)) == 2
        else []
    )
    sizes = sizes or set_shape(code, site, (side, side, channels))
    declare = (
        code.fix(f"Use the images' own size, {side}", [site.replace(text) for site, text in sizes])
        if is_square
        else None
    )
    resize = None
    if decoders:
        holder = f"{code.spell('tensorflow.ensure_shape')}({tensor.text}, [None, None, {channels}])"
        image = holder if decoders[0].callee == "decode_image" else tensor.text  # which leaves the rank unknown
        resized = f"{code.spell('tensorflow.image.resize')}({image}, ({height}, {width}))"
        resize = code.fix(
            "Resize the images",
            tensor.replace(resized),
            consequences=[f"scales each image to {height} by {width}, as floats"],
        )
    fixed = scene.model is not None and any(other_shape[1:] == shape for other_shape in input_shapes(scene.model))
    fixes = [resize, declare] if fixed or _some_fit(scene) else [declare, resize]
    return fixes, f"{values} values are an image of {side} by {side} by {channels}." if is_square else ""


def _some_fit(scene: Scene) -> bool:
    """Whether the pipeline gives anything before it fails, which means that the images differ in size."""
    stages = [stage for dataset in scene.datasets[:1] for stage in pipeline.stages(dataset) if "Reshape" in stage.ops]
    return any(True for stage in stages[:1] for _ in pipeline.elements(stage.dataset, scene.budget))


def _reshape_layer(code: Code, values: int, target: tuple[int | None, ...]) -> Finding | None:
    sites = (call.argument("target_shape", 0) for call in code.calls("Reshape"))
    site = next((site for site in sites if site and declared_shape(code, site) == target), None)
    if site is None or None in target:
        return None
    wanted, grid = (math.prod(side or 1 for side in part) for part in (target, target[:-1]))
    before = [call for call in code.calls("Dense", "Flatten", "Conv2D", "Input", "Reshape") if _precedes(call, site)][
        -1:
    ]
    units = [code.origin(size) for site in before if site.callee == "Dense" and (size := site.argument("units", 0))]
    widen = [unit.replace(" * ".join(map(str, target))) for unit in units if code.value(unit) == values]
    changes = set_shape(code, site, (*target[:-1], values // grid)) if values % grid == 0 else []
    return Finding(
        f"`Reshape` to {target} needs {wanted} values a sample, but gets {values}",
        fixes=[
            code.fix(f"Give the dense layer {wanted} units", widen),
            code.fix("Reshape to the values that there are", [site.replace(text) for site, text in changes]),
        ],
        set_in=code.origin(site).location,
    )


def _precedes(call: Site, site: Site) -> bool:
    ends, starts = (call.node.end_lineno or 0, call.node.end_col_offset or 0), (site.node.lineno, site.node.col_offset)
    return call.statement < site.statement or (call.statement is site.statement and ends <= starts)
