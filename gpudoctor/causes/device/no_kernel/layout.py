"""Run a channels-first op or layer as channels-last, between two transposes."""

from __future__ import annotations

import ast
import re

from gpudoctor.repair.code import Code
from gpudoctor.scene.remaining import calls_to_come
from gpudoctor.source.changes import Change
from gpudoctor.source.site import Site

_CHANNELS_LAST = {"NCW": "NWC", "NCHW": "NHWC", "NCDHW": "NDHWC"}
_OPS = (
    *(f"{kind}{rank}" for kind in ("max_pool", "avg_pool") for rank in ("", "1d", "2d", "3d")),
    *("conv1d", "conv2d", "conv3d", "convolution", "depthwise_conv2d", "separable_conv2d", "conv2d_transpose"),
    *("depth_to_space", "space_to_depth"),
)
_LAYERS = tuple(
    name.format(rank)
    for rank in (1, 2, 3)
    for name in (
        *("Conv{}D", "Conv{}DTranspose", "SeparableConv{}D", "DepthwiseConv{}D"),
        *("MaxPool{}D", "MaxPooling{}D", "AvgPool{}D", "AveragePooling{}D"),
    )
)


def channels_first_calls(code: Code) -> list[tuple[Site, Site]]:
    """Each op or layer that is told to work channels-first, with the argument that says so."""
    calls = []
    for call in calls_to_come(code, *_OPS, *_LAYERS):
        for argument in call.arguments:
            value = code.value(argument)
            if type(value) is str and (value in _CHANNELS_LAST or value == "channels_first"):
                calls.append((call, argument))
    return calls


def transposed(code: Code, call: Site, layout: Site) -> list[Change]:
    """The changes for one call; none if an argument with one entry for each axis cannot be reordered."""
    rank = int(re.sub(r"\D", "", call.callee)) + 2 if call.callee in _LAYERS else len(code.value(layout))
    there, back = [0, *range(2, rank), 1], [0, rank - 1, *range(1, rank - 1)]
    if call.callee in _LAYERS:
        return _layer_between_permutes(code, call, layout, there, back)
    data = call.argument("input", 0)
    if data is None:
        return []
    transpose = code.spell("tensorflow.transpose")
    changes = [layout.replace(repr(_CHANNELS_LAST[code.value(layout)]))]
    for argument in call.arguments:
        per_axis = code.value(argument)
        if len(argument.items) == rank:
            parts = [item.text for item in argument.items]
            changes.append(argument.replace(f"[{', '.join(parts[axis] for axis in there)}]"))
        elif argument != data and type(per_axis) in (list, tuple) and len(per_axis) == rank:
            changes.append(argument.replace(f"[{argument.operand}[axis] for axis in {there}]"))
    output_shape = call.argument("output_shape", 2)
    if call.callee.endswith("transpose") and not (output_shape and isinstance(output_shape.node, ast.List)):
        return []
    return [*call.wrap(f"{transpose}(", f", {back})"), *data.wrap(f"{transpose}(", f", {there})"), *changes]


def _layer_between_permutes(code: Code, call: Site, layout: Site, there: list[int], back: list[int]) -> list[Change]:
    permute, shape = code.spell("keras.layers.Permute"), call.argument("input_shape")
    first = f"{code.spell('keras.Input')}({shape.text}), " if shape else ""
    before = f"{code.spell('keras.Sequential')}([{first}{permute}({tuple(there[1:])}), "
    moved = call.remove_arguments("input_shape") if shape else []
    return [*call.wrap(before, f", {permute}({tuple(back[1:])})])"), layout.replace("'channels_last'"), *moved]
