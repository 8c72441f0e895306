"""Records that hold an array as bytes, while the code reads its bytes as something else."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from gpudoctor.causes.cause import Finding
from gpudoctor.causes.data.shared.spec_faults import dtype_at
from gpudoctor.probes.examples import examples_in, tensor_in
from gpudoctor.probes.layers import input_shape
from gpudoctor.scan.formats import format_of
from gpudoctor.scene.media_files import DECODERS

if TYPE_CHECKING:
    from gpudoctor.repair.code import Code
    from gpudoctor.scene.scene import Scene
    from gpudoctor.source.site import Site

_TITLE = "Read the array as it was stored, and run again"
_RAW_TYPES = {1: "uint8", 4: "float32"}  # by the bytes that each value takes


@dataclass(frozen=True)
class _Use:
    """A call that is given a stored string."""

    call: Site
    key: str
    argument: str  # the code that gives it the string
    data: bytes  # as the first record holds it


def find_arrays(scene: Scene, paths: list[str]) -> Finding | None:
    """An image decoder is given the bytes of an array."""
    code = scene.code
    arrays = [(use, *reading) for use in _uses(code, paths, *DECODERS) if (reading := _as_an_image(scene, use))]
    if not arrays:
        return None
    first, held, _ = arrays[0]
    fix = code.fix(_TITLE, [use.call.replace(read) for use, _, read in arrays])
    headline = f"`{first.key}` holds {held}, but `{first.call.callee}` needs an image file"
    return Finding(headline, fixes=[fix], set_in=first.call.location, probed=True)


def examine_raw_bytes(code: Code, paths: list[str]) -> Finding | None:
    """`decode_raw` or `parse_tensor` is given what another writer made."""
    tf = code.spell("tensorflow")
    for use in _uses(code, paths, "decode_raw", "parse_tensor"):
        call = use.call
        asked, tensor = dtype_at(code, call.argument("out_type", 1)), tensor_in(use.data)
        if not re.fullmatch(r"(?:u?int|float)\d+", asked):
            continue
        if tensor and call.callee != "parse_tensor":
            dtype, held, reader = tensor[0], f"a serialized {tensor[0]} tensor", "parse_tensor"
        elif not tensor and (dtype := _raw_type(code, use, asked)) and (dtype, call.callee) != (asked, "decode_raw"):
            held, reader = f"{len(use.data)} raw bytes, just enough for {dtype} values", "decode_raw"
        else:
            continue
        read = f"{tf}.io.{reader}({use.argument}, {tf}.{dtype})"
        fix = code.fix(_TITLE, call.replace(read if dtype == asked else f"{tf}.cast({read}, {tf}.{asked})"))
        taken = asked if call.callee == "decode_raw" else "a serialized tensor"
        headline = f"`{use.key}` holds {held}, but `{call.callee}` reads it as {taken}"
        return Finding(headline, fixes=[fix], set_in=call.location, probed=True)
    return None


def _raw_type(code: Code, use: _Use, asked: str) -> str:
    """The dtype with which the bytes fill the shape that they are given next.

    Empty unless little doubt is left: eight bytes that are read as floats were NumPy's float64.
    """
    shapes = _shapes_after(code, use.call)
    if not shapes:
        return ""
    bytes_each, kind = len(use.data) / math.prod(shapes[0]), asked.rstrip("0123456789")
    if bytes_each * 8 == int(asked.removeprefix(kind)):
        return asked
    if bytes_each == 1:
        return "uint8"
    return f"{kind}64" if bytes_each == 8 and kind != "uint" else ""


def _uses(code: Code, paths: list[str], *callees: str) -> Iterator[_Use]:
    features = next((features for _, _, features in examples_in(paths)), None) or {}
    stored = {key: values[0] for key, (dtype, values) in features.items() if dtype == "string" and values}
    for call in code.calls(*callees):
        argument = call.argument("contents", 0)
        if argument is None:
            continue
        values = map(code.value, code.upstream(argument))
        if key := next((value for value in values if type(value) is str and value in stored), None):
            yield _Use(call, key, argument.text, stored[key])


def _shapes_after(code: Code, call: Site) -> list[Any]:
    reshapes = [site for site in code.calls("reshape", "ensure_shape") if call in code.upstream(site)]
    return list(filter(_is_full, (code.value(reshape.argument("shape", 1)) for reshape in reshapes)))


def _is_full(shape: Any) -> bool:
    return type(shape) in (list, tuple) and all(type(size) is int and size > 0 for size in shape)


def _as_an_image(scene: Scene, use: _Use) -> tuple[str, str] | None:
    """What the bytes are, and the code that reads them, if they are the pixels of an image and no image file."""
    tf, data = scene.code.spell("tensorflow"), use.data
    if format_of(data) in ("JPEG", "PNG", "GIF", "BMP"):
        return None
    if (tensor := tensor_in(data)) and len(tensor[1]) == 3:
        dtype, shape = tensor
        read = f"{tf}.ensure_shape({tf}.io.parse_tensor({use.argument}, {tf}.{dtype}), [None, None, {shape[2]}])"
        return f"a serialized {dtype} tensor of shape {tuple(shape)}", read
    shapes: list[Any] = [*_shapes_after(scene.code, use.call), input_shape(scene.model)]
    for wanted in shapes:
        if _is_full(wanted) and len(wanted) == 3:
            bytes_each, rest = divmod(len(data), math.prod(wanted))
            if not rest and bytes_each in _RAW_TYPES:
                dtype = _RAW_TYPES[bytes_each]
                read = f"{tf}.reshape({tf}.io.decode_raw({use.argument}, {tf}.{dtype}), {list(wanted)})"
                return f"{len(data)} raw bytes, just enough for {dtype} pixels of shape {tuple(wanted)}", read
    return None
