"""Judge an image by what `tf.io.decode_image` accepts, which differs from what Pillow opens."""

from __future__ import annotations

import io
import re
import struct
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib import import_module

from gpudoctor.core.objects import loaded_tensorflow
from gpudoctor.scan.formats import format_of, is_not
from gpudoctor.scan.jpeg import check_jpeg
from gpudoctor.scan.png import check_png
from gpudoctor.scan.report import Undecodable

_OTHER_IMAGES = frozenset({"TIFF", "WebP", "JPEG XL", "JPEG 2000", "AVIF", "HEIC", "PSD", "PPM", "ICO"})
_READ_SINCE = {"WebP": (2, 20), "JPEG XL": (2, 21)}


@dataclass(frozen=True)
class Decoder:
    """The op that reads the images, and its `channels` argument."""

    op: str = "DecodeImage"
    channels: int = 0


PILLOW = Decoder("Pillow")  # Keras' `load_img` and ImageDataGenerator
OPENCV = Decoder("OpenCV")  # `cv2.imread`


def check_image(data: bytes, decoder: Decoder) -> None:
    """Raises Undecodable if the decoder would refuse these bytes."""
    if decoder == OPENCV and _opencv_reads(data):
        return
    format_name = format_of(data)
    try:
        channels = _channels(data, format_name)
    except Undecodable:
        if decoder != PILLOW or not pillow_reads(data):
            raise
    else:
        if decoder == OPENCV:
            raise Undecodable(f"is a {format_name} image that OpenCV cannot read")
        if decoder != PILLOW:
            _check_arguments(data, format_name, channels, decoder)


def _channels(data: bytes, format_name: str) -> int:
    if format_name in _CHECKS and (format_name not in _READ_SINCE or _tensorflow_version() >= _READ_SINCE[format_name]):
        return _CHECKS[format_name](data)
    if format_name in _OTHER_IMAGES:
        raise Undecodable(f"is a {format_name} image, which TensorFlow cannot read")
    raise Undecodable(is_not("an image", data))


def _check_arguments(data: bytes, format_name: str, channels: int, decoder: Decoder) -> None:
    if format_name not in _READS.get(decoder.op, _CHECKS):
        raise Undecodable(f"is a {format_name} image, which {decoder.op} cannot read")
    allowed = {"JPEG": (3,) if channels == 4 else (1, 3), "PNG": (1, 3, 4), "BMP": (3, 4)}.get(format_name, (channels,))
    if decoder.channels and channels and decoder.channels not in allowed:
        raise Undecodable(f"is a {format_name} image that TensorFlow cannot read with channels={decoder.channels}")
    if format_name == "GIF" and decoder.op in ("DecodeJpeg", "DecodePng") and _gif_frames(data) > 1:
        raise Undecodable(f"is an animated GIF, which {decoder.op} cannot read")


def _opencv_reads(data: bytes) -> bool:
    cv2, numpy = import_module("cv2"), import_module("numpy")  # only OpenCV's own errors lead here
    return bool(data) and cv2.imdecode(numpy.frombuffer(data, "uint8"), cv2.IMREAD_REDUCED_GRAYSCALE_8) is not None


def pillow_reads(data: bytes) -> bool | None:
    """Whether Pillow decodes the first frame; None without Pillow."""
    try:
        from PIL import Image
    except ImportError:
        return None
    try:
        with Image.open(io.BytesIO(data)) as image:
            image.load()
    except Exception:  # each of its plug-ins fails in its own way
        return False
    return True


def _bmp(data: bytes) -> int:
    if len(data) < 32:
        raise Undecodable("is a BMP that is cut short", len(data))
    start, _, width, height, _, bits = struct.unpack_from("<iiiihh", data, 10)
    channels = bits // 8
    if channels not in (1, 3, 4):
        raise Undecodable(f"is a BMP with {bits} bits a pixel, and TensorFlow reads only 8, 24 and 32", 28)
    if width <= 0 or height == 0 or start < 0:
        raise Undecodable("is a BMP with no valid header", 10)
    expected = start + (channels * width + 3) // 4 * 4 * abs(height)
    if expected != len(data):
        raise Undecodable(f"is a BMP of {len(data)} bytes whose header implies {expected}", min(expected, len(data)))
    return int(channels)


def _gif(data: bytes) -> int:
    """TensorFlow keeps the frames before any damage, so one whole frame is enough."""
    if not _gif_frames(data) or pillow_reads(data) is False:
        raise Undecodable("is a GIF that is damaged or cut short")
    return 3


def _gif_frames(data: bytes) -> int:
    def after_palette(flags_at: int, header_end: int) -> int:
        return header_end + (6 << (data[flags_at] & 7) if data[flags_at] & 0x80 else 0)

    frames = 0
    with suppress(IndexError):
        position = after_palette(10, 13)
        while (block := data[position]) in b",!":
            position = after_palette(position + 9, position + 10) + 1 if block == ord(",") else position + 2
            while data[position]:
                position += data[position] + 1
            position += 1
            frames += block == ord(",")
    return frames


def _webp(data: bytes) -> int:
    if int.from_bytes(data[4:8], "little") + 8 > len(data) or len(data) < 25:
        raise Undecodable("is a WebP image that is cut short", len(data))
    if pillow_reads(data) is False:
        raise Undecodable("is a WebP image with damaged pixel data")
    has_alpha = {b"VP8X": data[20] & 0x12, b"VP8L": data[24] & 0x10}.get(data[12:16])  # animations are always RGBA
    return 4 if has_alpha else 3


_CHECKS: dict[str, Callable[[bytes], int]] = {
    "JPEG": check_jpeg,
    "PNG": check_png,
    "BMP": _bmp,
    "GIF": _gif,
    "WebP": _webp,
    "JPEG XL": lambda data: 0,
}
_READS = {
    **{op: set(_CHECKS) - {"BMP"} for op in ("DecodeJpeg", "DecodePng", "DecodeGif")},
    "DecodeBmp": {"BMP", "WebP"},
    "DecodeAndCropJpeg": {"JPEG"},
}


def _tensorflow_version() -> tuple[int, ...]:
    """The version of the loaded TensorFlow, else of the installed one, else one that reads every format."""
    tf = loaded_tensorflow()
    return tuple(map(int, re.findall(r"\d+", tf.__version__ if tf else _installed_version())[:2]))


@cache
def _installed_version() -> str:
    from importlib import metadata

    names = ("tensorflow", "tensorflow-cpu", "tf-nightly")
    return next((package.version for name in names for package in metadata.distributions(name=name)), "99.0")
