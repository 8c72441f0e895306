"""The size of image for which a saved model's dense layer was made."""

from __future__ import annotations

import itertools
from bisect import bisect_left, bisect_right
from contextlib import suppress
from typing import Any

from gpudoctor.core.diagnosis import Fix
from gpudoctor.core.objects import LIBRARIES, is_a, package_of
from gpudoctor.parse.phrase import Shape
from gpudoctor.probes.layers import children, input_shape
from gpudoctor.probes.saved_weights import Pair
from gpudoctor.repair.code import Code
from gpudoctor.scene.input_sites import declared_shape, input_sites, set_shape
from gpudoctor.scene.scene import Scene
from gpudoctor.source.changes import Change

_LARGEST_SIDE = 1024
_USUAL_SIDES = (28, 32, 48, 64, 96, 100, 128, 150, 160, 180, 192, 200, 224, 256, 299, 300, 320, 384, 448, 512)


def saved_side(scene: Scene, model: Any, dense: Pair) -> tuple[str, Fix | None]:
    """A sentence on the sizes of image that fit, and a fix where one stands out."""
    shape = input_shape(model) or ()
    layers = list(itertools.takewhile(lambda layer: layer is not dense.layer, children(model)))
    is_plain = is_a(model, "Sequential") and all(map(_is_plain, layers))
    if not (is_plain and is_a(dense.layer, "Dense") and len(shape) == 3 and shape[0] == shape[1]):
        return "", None
    sides = _sides_that_give(dense.saved[0][0] or 0, layers, shape[2])
    if not sides:
        return "", None
    fitting = f"{sides[0]} to {sides[-1]}" if len(sides) > 1 else str(sides[0])
    sentence = f"The saved weights fit images with a side of {fitting} pixels, not {shape[0]}."
    side = _likeliest(sides)
    if side is None:
        return sentence, None
    changes = _redeclare(scene.code, shape, (side, side, shape[2]))
    doubt = f"takes {side} for the size in training, though any from {fitting} would load"
    title = f"Build the model for images of {side} pixels"
    return sentence, scene.code.fix(title, changes, consequences=[doubt] if len(sides) > 1 else [])


def _is_plain(layer: Any) -> bool:
    """Whether its output's shape can be worked out without running the user's code."""
    return package_of(type(layer)) in LIBRARIES and not children(layer) and not is_a(layer, "Lambda")


def _sides_that_give(features: int, layers: list[Any], channels: int | None) -> range:
    """Those of the square images from which the layers make this many features. Pooling rounds, so several do."""

    def width(side: int) -> int:
        output: Any = (None, side, side, channels)
        with suppress(ValueError, NotImplementedError):  # too small for the convolutions, or a layer cannot say
            for layer in layers:
                output = layer.compute_output_shape(output)
            return int(output[-1] or 0)
        return 0

    every = range(1, _LARGEST_SIDE + 1)
    return every[bisect_left(every, features, key=width) : bisect_right(every, features, key=width)]


def _likeliest(sides: range) -> int | None:
    usual = [side for side in sides if side in _USUAL_SIDES]
    even = [side for side in sides if side % 2 == 0]
    likely = usual or even or list(sides)
    return likely[0] if len(likely) == 1 else None


def _redeclare(code: Code, old: Shape, new: Shape) -> list[Change]:
    inputs = [site for site in input_sites(code) if declared_shape(code, site) == old]
    return [size.replace(text) for site in inputs for size, text in set_shape(code, site, new)]
