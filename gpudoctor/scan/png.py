"""Would libpng decode this PNG? We verify the chunks and inflate the rows, but do not unfilter them."""

from __future__ import annotations

import struct
import zlib
from collections.abc import Iterator
from typing import NamedTuple

from gpudoctor.scan.report import Undecodable

_SAMPLES = {0: 1, 2: 3, 3: 1, 4: 2, 6: 4}  # by colour type
_DEPTHS = {0: (1, 2, 4, 8, 16), 3: (1, 2, 4, 8)}
_PALETTE = 3
# The first column and row of each pass, and its steps across and down.
_ONE_PASS = ((0, 0, 1, 1),)
_INTERLACED_PASSES = ((0, 0, 8, 8), (4, 0, 8, 8), (0, 4, 4, 8), (2, 0, 4, 4), (0, 2, 2, 4), (1, 0, 2, 2), (0, 1, 1, 2))


class _Header(NamedTuple):
    """The fields of the IHDR chunk."""

    width: int
    height: int
    depth: int
    colour: int
    compression: int
    filtering: int
    interlaced: int

    @property
    def is_valid(self) -> bool:
        has_known_pixels = self.colour in _SAMPLES and self.depth in _DEPTHS.get(self.colour, (8, 16))
        return has_known_pixels and not self.compression and not self.filtering and self.interlaced <= 1

    def passes(self) -> Iterator[tuple[int, int]]:
        """For each pass over the image, the bytes in a row and the number of rows."""
        for left, top, across, down in _INTERLACED_PASSES if self.interlaced else _ONE_PASS:
            if columns := len(range(left, self.width, across)):
                bits = columns * self.depth * _SAMPLES[self.colour]
                yield 1 + (bits + 7) // 8, len(range(top, self.height, down))


def check_png(data: bytes) -> int:
    """The number of channels. Raises Undecodable."""
    chunks: dict[bytes, list[memoryview]] = {}
    for name, body in _chunks(data):
        chunks.setdefault(name, []).append(body)
    header = _header(chunks)
    if header is None:
        raise Undecodable("is a PNG with no valid header", 8)
    width, height = header.width, header.height
    if not 0 < width * height < 1 << 29 or max(width, height) > 1_000_000:
        raise Undecodable(f"is a PNG of {width} by {height} pixels, which TensorFlow refuses", 16)
    if not _rows_inflate(b"".join(chunks.get(b"IDAT", [])), header.passes()):
        raise Undecodable("is a PNG with damaged pixel data", max(data.find(b"IDAT") - 4, 0))
    return 3 if header.colour == _PALETTE else _SAMPLES[header.colour]


def _header(chunks: dict[bytes, list[memoryview]]) -> _Header | None:
    """None unless a valid header comes first, and the palette that it asks for is there."""
    if next(iter(chunks)) != b"IHDR" or len(chunks[b"IHDR"][0]) != 13:
        return None
    header = _Header(*struct.unpack(">IIBBBBB", chunks[b"IHDR"][0]))
    lacks_its_palette = header.colour == _PALETTE and b"PLTE" not in chunks
    return header if header.is_valid and not lacks_its_palette else None


def _chunks(data: bytes) -> Iterator[tuple[bytes, memoryview]]:
    view, position, name = memoryview(data), 8, b""
    while name != b"IEND":
        end = position + 12 + int.from_bytes(view[position : position + 4], "big")
        name = data[position + 4 : position + 8]
        if end > len(data):
            raise Undecodable("is a PNG that is cut short", len(data))
        is_critical = name[:1].isupper()
        if not name.isalpha() or (is_critical and name not in (b"IHDR", b"PLTE", b"IDAT", b"IEND")):
            raise Undecodable("is a PNG with an unknown chunk", position)
        if is_critical and zlib.crc32(view[position + 4 : end - 4]) != int.from_bytes(view[end - 4 : end], "big"):
            raise Undecodable(f"is a PNG whose {name.decode()} checksum fails", position)
        yield name, view[position + 8 : end - 4]
        position = end


def _rows_inflate(packed: bytes, passes: Iterator[tuple[int, int]]) -> bool:
    """Whether each pass has its rows, and each row starts with one of the five filter types."""
    inflater = zlib.decompressobj()
    try:
        for row_size, count in passes:
            step = max((1 << 22) // row_size, 1)
            for first in range(0, count, step):
                wanted = min(step, count - first) * row_size
                rows, packed = inflater.decompress(packed, wanted), inflater.unconsumed_tail
                if len(rows) < wanted or max(rows[::row_size]) > 4:
                    return False
    except zlib.error:
        return False
    return True
