"""The size of image for which a saved model's dense layer was made."""

from __future__ import annotations

import itertools
from bisect import bisect_left, bisect_right
from contextlib import suppress
from typing import Any

from gpudoctor.core.diagnosis import Fix
from gpudoctor.core.objects import LIBRARIES, is_a, package_of
from gpudoctor.probes.layers import children, input_shape
from gpudoctor.probes.saved_weights import Pair
from gpudoctor.scene.input_sites import declared_shape, input_sites, set_shape
from gpudoctor.scene.scene import Scene

_LARGEST_SIDE = 1024
_USUAL_SIDES = (28, 32, 48, 64, 96, 100, 128, 150, 160, 180, 192, 200, 224, 256, 299, 300, 320, 384, 448, 512)


def saved_side(scene: Scene, model: Any, dense: Pair) -> tuple[str, Fix | None]:
    """A sentence, and a fix where one size stands out. Pooling rounds down, so several sizes fit."""
    shape = input_shape(model) or ()
    layers = list(itertools.takewhile(lambda layer: layer is not dense.layer, children(model)))
    is_plain = is_a(model, "Sequential") and all(
        package_of(type(layer)) in LIBRARIES and not children(layer) and not is_a(layer, "Lambda") for layer in layers
    )
    if not (is_plain and is_a(dense.layer, "Dense") and len(shape) == 3 and shape[0] == shape[1]):
        return "", None

    def width(side: int) -> int:
        output: Any = (None, side, side, shape[2])
        with suppress(ValueError, NotImplementedError):  # too small for the convolutions, or a layer cannot say
            for layer in layers:
                output = layer.compute_output_shape(output)
            return int(output[-1] or 0)
        return 0

    wanted, every = dense.saved[0][0] or 0, range(1, _LARGEST_SIDE + 1)
    sides = every[bisect_left(every, wanted, key=width) : bisect_right(every, wanted, key=width)]
    if not sides:
        return "", None
    likely = (
        [side for side in sides if side in _USUAL_SIDES] or [side for side in sides if side % 2 == 0] or list(sides)
    )
    code, fitting = scene.code, f"{sides[0]} to {sides[-1]}" if len(sides) > 1 else str(sides[0])
    sites = [site for site in input_sites(code) if declared_shape(code, site) == shape] if len(likely) == 1 else []
    changes = [
        other_site.replace(text)
        for site in sites
        for other_site, text in set_shape(code, site, (likely[0], likely[0], shape[2]))
    ]
    said = [f"takes {likely[0]} for the size in training, though any from {fitting} would load"] * (len(sides) > 1)
    fix = code.fix(f"Build the model for images of {likely[0]} pixels", changes, consequences=said)
    return f"The saved weights fit images with a side of {fitting} pixels, not {shape[0]}.", fix
