"""The repairs that the shape causes share."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from gpudoctor.core.diagnosis import Fix
from gpudoctor.core.objects import attribute
from gpudoctor.repair.code import Code
from gpudoctor.scene.splits import splits_of
from gpudoctor.source.changes import Change
from gpudoctor.source.site import Site

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene


def pad_windows(code: Code, among: list[Site] | None = None) -> list[Change]:
    """Pad each convolution and pooling layer that shrinks its input by default."""
    calls = code.calls_for_cell() if among is None else among
    windows = [
        call for call in calls if re.fullmatch(r"((Separable|Depthwise)?Conv|(Max|Av\w+)Pool(ing)?)\dD", call.callee)
    ]
    unpadded = [window for window in windows if code.value(window.argument("padding"), "valid") == "valid"]
    return [site.set_argument("padding", '"same"', 3 if "Conv" in site.callee else 2) for site in unpadded]


def show_shapes(scene: Scene) -> Fix | None:
    """A cell that prints the model beside its data."""
    lines = []
    for split in splits_of(scene):
        variable = scene.code.name_of(split.x)
        if split.kind == "pipeline" and variable:
            lines.append(f'print("{variable}:", {variable}.element_spec)')
        arrays = (
            scene.code.name_of(column.value) for column in (*split.inputs, *split.labels) if split.kind == "arrays"
        )
        lines += [f'print("{name}:", {name}.shape)' for name in arrays if name and scene.namespace[name] is not None]
    model = scene.code.name_of(scene.model) if scene.model is not None else None
    if model and attribute(scene.model, "built"):
        lines.append(f"{model}.summary()")
    return (
        scene.code.investigate("Show the shapes of the data and the layers", "\n".join(dict.fromkeys(lines)))
        if lines
        else None
    )
