"""Judge a sound by what `tf.audio.decode_wav` accepts: 16-bit PCM in a plain WAV file."""

from __future__ import annotations

import struct

from gpudoctor.scan.formats import format_of, is_not
from gpudoctor.scan.report import Undecodable

_BEFORE_FORMAT = (b"JUNK", b"bext", b"iXML", b"qlty", b"mext", b"levl", b"link", b"axml")
_CHUNK = struct.Struct("<4sI")


def check_wav(data: bytes) -> None:
    """Raises Undecodable if TensorFlow would refuse these bytes."""
    if format_of(data) != "WAV":
        raise Undecodable(is_not("a WAV file", data))
    try:
        _check_samples(data, *_check_format(data))
    except struct.error:
        raise Undecodable("is a WAV file that is cut short", len(data)) from None


def _check_format(data: bytes) -> tuple[int, int]:
    """Check the `fmt ` chunk. The result is where it ends, and the bytes in a frame."""
    position = 12
    while (chunk := _CHUNK.unpack_from(data, position))[0] != b"fmt ":
        if chunk[0] not in _BEFORE_FORMAT:
            raise Undecodable("is a WAV file with a chunk that TensorFlow does not expect before `fmt `", position)
        position += 8 + chunk[1]
    encoding, channels, rate, bytes_a_second, frame_size, bits = struct.unpack_from("<HHIIHH", data, position + 8)
    if bits != 16 or encoding not in (1, 0xFFFE):
        kind = {1: "", 0xFFFE: "", 3: " float"}.get(encoding, " compressed")
        raise Undecodable(f"holds {bits}-bit{kind} samples, and TensorFlow reads only 16-bit PCM", position + 8)
    if encoding != 1 or chunk[1] not in (16, 18):
        raise Undecodable("is a WAV file with an extended header, which TensorFlow cannot read", position)
    if not channels or frame_size != 2 * channels or bytes_a_second != frame_size * rate:
        raise Undecodable("is a WAV file whose header contradicts itself", position + 8)
    return position + 8 + chunk[1], frame_size


def _check_samples(data: bytes, position: int, frame_size: int) -> None:
    data_chunks = 0
    while position < len(data):
        name, size = _CHUNK.unpack_from(data, position)
        if size >= 1 << 31:
            raise Undecodable(f"is a WAV file with a chunk that claims {size} bytes", position)
        position += 8 + (size - size % frame_size if name == b"data" else size)
        data_chunks += name == b"data"
        if name == b"data" and position > len(data):
            raise Undecodable("is a WAV file that is cut short", len(data))
    if data_chunks != 1:
        raise Undecodable(f"is a WAV file with {data_chunks} data chunks", len(data))
