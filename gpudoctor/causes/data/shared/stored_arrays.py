"""Records that hold an array as bytes, while the code reads its bytes as something else."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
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


def find_arrays(scene: Scene, paths: list[str]) -> Finding | None:
    code = scene.code
    readings = (
        (call, key, _reading(scene, call, given, data)) for call, key, given, data in _uses(code, paths, *DECODERS)
    )
    found = [(call, key, *reading) for call, key, reading in readings if reading]
    if not found:
        return None
    call, key, held, _ = found[0]
    fix = code.fix(_TITLE, [site.replace(text) for site, _, _, text in found])
    return Finding(
        f"`{key}` holds {held}, but `{call.callee}` needs an image file", fixes=[fix], set_in=call.location, probed=True
    )


def examine_raw_bytes(code: Code, paths: list[str]) -> Finding | None:
    """`decode_raw` or `parse_tensor` is given what another writer made."""
    tf = code.spell("tensorflow")
    for call, key, given, data in _uses(code, paths, "decode_raw", "parse_tensor"):
        asked, tensor = dtype_at(code, call.argument("out_type", 1)), tensor_in(data)
        if not re.fullmatch(r"(?:u?int|float)\d+", asked) or (tensor and call.callee == "parse_tensor"):
            continue
        sizes = [len(data) / math.prod(shape) for shape in _shapes_after(code, call)]
        if tensor:
            dtype, held, read = tensor[0], f"a serialized {tensor[0]} tensor", "parse_tensor"
        elif sizes and (dtype := _raw_type(asked, sizes[0])) and (dtype, call.callee) != (asked, "decode_raw"):
            held, read = f"{len(data)} raw bytes, just enough for {dtype} values", "decode_raw"
        else:
            continue
        text = f"{tf}.io.{read}({given}, {tf}.{dtype})"
        fix = code.fix(_TITLE, call.replace(text if dtype == asked else f"{tf}.cast({text}, {tf}.{asked})"))
        taken = asked if call.callee == "decode_raw" else "a serialized tensor"
        headline = f"`{key}` holds {held}, but `{call.callee}` reads it as {taken}"
        return Finding(headline, fixes=[fix], set_in=call.location, probed=True)
    return None


def _raw_type(asked: str, size: float) -> str:
    """Only where little doubt is left: eight bytes that are read as floats were NumPy's float64."""
    kind = asked.rstrip("0123456789")
    if size * 8 == int(asked.removeprefix(kind)):
        return asked
    return "uint8" if size == 1 else f"{kind}64" if size == 8 and kind != "uint" else ""


def _uses(code: Code, paths: list[str], *callees: str) -> Iterator[tuple[Site, str, str, bytes]]:
    """Each call that is given a stored string: with its key, its source, and its bytes in the first record."""
    features = next((features for _, _, features in examples_in(paths)), None) or {}
    stored = {key: values[0] for key, (dtype, values) in features.items() if dtype == "string" and values}
    for call in code.calls(*callees):
        given = call.argument("contents", 0)
        keys = (code.value(site) for site in (code.upstream(given) if given else []))
        if given and (key := next((key for key in keys if type(key) is str and key in stored), None)):
            yield call, key, given.text, stored[key]


def _shapes_after(code: Code, call: Site) -> list[Any]:
    reshapes = [site for site in code.calls("reshape", "ensure_shape") if call in code.upstream(site)]
    return list(filter(_is_full, (code.value(reshape.argument("shape", 1)) for reshape in reshapes)))


def _is_full(shape: Any) -> bool:
    return type(shape) in (list, tuple) and all(type(size) is int and size > 0 for size in shape)


def _reading(scene: Scene, call: Site, given: str, data: bytes) -> tuple[str, str] | None:
    """What the bytes are, and the code that reads them."""
    code, tf = scene.code, scene.code.spell("tensorflow")
    if format_of(data) in ("JPEG", "PNG", "GIF", "BMP"):
        return None
    if (tensor := tensor_in(data)) and len(tensor[1]) == 3:
        dtype, shape = tensor
        read = f"{tf}.ensure_shape({tf}.io.parse_tensor({given}, {tf}.{dtype}), [None, None, {shape[2]}])"
        return f"a serialized {dtype} tensor of shape {tuple(shape)}", read
    shapes: list[Any] = [*_shapes_after(code, call), input_shape(scene.model)]
    for wanted in shapes:
        if _is_full(wanted) and len(wanted) == 3:
            size, rest = divmod(len(data), math.prod(wanted))
            if not rest and size in _RAW_TYPES:
                read = f"{tf}.reshape({tf}.io.decode_raw({given}, {tf}.{_RAW_TYPES[size]}), {list(wanted)})"
                return (
                    f"{len(data)} raw bytes, just enough for {_RAW_TYPES[size]} pixels of shape {tuple(wanted)}",
                    read,
                )
    return None
