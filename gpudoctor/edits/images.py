"""Resize decoded images where the code only reshapes them."""

from __future__ import annotations

from gpudoctor.repair.code import Code
from gpudoctor.scene.media_files import DECODERS
from gpudoctor.source.changes import Change
from gpudoctor.source.site import Site

_KEEP_THE_SIZE = (*DECODERS, "cast", "convert_image_dtype")


def resize_decoded(code: Code, image: Site, decoder: Site, shape: tuple[int, ...]) -> tuple[list[Change], str]:
    """The changes that give `image` this height and width, and what they cost."""
    height, width, channels = shape
    before, after = f"{code.spell('tensorflow.image.resize')}(", f", ({height}, {width})"
    if decoder.callee == "decode_image":  # which leaves the rank unknown
        before, after = f"{before}{code.spell('tensorflow.ensure_shape')}(", f", [None, None, {channels}]){after}"
    cost = f"scales each image to {height} by {width}"
    # `convert_image_dtype` would take floats for scaled already, and only this method keeps the integers.
    if set(code.calls("convert_image_dtype")) - set(code.upstream(image)):
        return image.wrap(before, f'{after}, method="nearest")'), cost
    return image.wrap(before, f"{after})"), f"{cost}, as floats"


def resize_before_reshapes(code: Code, size: tuple[int, int]) -> list[tuple[list[Change], str]]:
    """Mend each reshape that gets a decoded image of this size as it is, and asks for other pixels."""
    resizes = []
    for call in code.calls("reshape"):
        image, shape = call.argument("tensor", 0), code.value(call.argument("shape", 1))
        is_an_image_shape = type(shape) in (list, tuple) and [type(side) for side in shape] == [int] * 3
        if not image or not is_an_image_shape or min(shape) < 1 or shape[0] * shape[1] == size[0] * size[1]:
            continue
        if decoder := _decoder_of(code, image):
            resizes.append(resize_decoded(code, image, decoder, tuple(shape)))
    return resizes


def _decoder_of(code: Code, image: Site) -> Site | None:
    """None if a step between the two may change the size."""
    for part in code.upstream(image):
        if part.callee in DECODERS:
            return None if part.argument("ratio") else part
        if (part.holder != part and not part.attr) or (part.callee and part.callee not in _KEEP_THE_SIZE):
            return None
    return None
