"""The bytes of a TFRecord file, whether it is plain, GZIP or ZLIB."""

from __future__ import annotations

import io
import zlib
from collections.abc import Iterator
from typing import Any

from gpudoctor.scan.checksums import is_header
from gpudoctor.scan.paths import open_binary

WINDOW_BITS = {"GZIP": 31, "ZLIB": 15}
_PIECE = 1 << 16


def compression_of(head: bytes) -> str:
    """The `compression_type` that suits a file which starts with these bytes."""
    if is_header(head, 0):
        return ""
    if head.startswith(b"\x1f\x8b"):
        return "GZIP"
    return "ZLIB" if len(head) > 1 and head[0] & 0x8F == 8 and is_header(inflated_head(head, "ZLIB"), 0) else ""


def inflated_head(head: bytes, compression: str) -> bytes:
    """The first bytes that the file holds."""
    return (Inflated(io.BytesIO(head), compression).read(512) or b"") if compression else head


def open_records(path: str, compression: str) -> io.RawIOBase:
    return Inflated(open_binary(path), compression) if compression else open_binary(path)


class Inflated(io.RawIOBase):
    """Decompresses as far as the data allows, in bounded pieces. Then `problem` says why it stopped early."""

    def __init__(self, source: io.RawIOBase | io.BufferedIOBase, compression: str) -> None:
        self._source, self._compression = source, compression
        self._pieces, self._rest = self._inflate(), memoryview(b"")
        self.problem = ""

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if not self._rest:
            self._rest = memoryview(next(filter(None, self._pieces), b""))
        count = min(len(buffer), len(self._rest))
        buffer[:count], self._rest = self._rest[:count], self._rest[count:]
        return count

    def close(self) -> None:
        self._source.close()
        super().close()

    def _inflate(self) -> Iterator[bytes]:
        inflater = zlib.decompressobj(WINDOW_BITS[self._compression])
        while data := inflater.unused_data or inflater.unconsumed_tail or self._source.read(_PIECE):
            if inflater.eof:  # `cat a.gz b.gz` is one file to TensorFlow
                inflater = zlib.decompressobj(WINDOW_BITS[self._compression])
            before = inflater.copy()
            try:
                yield inflater.decompress(data, 16 * _PIECE)
            except zlib.error:
                yield from _up_to_the_error(before, data)
                self.problem = f"the {self._compression} stream is damaged"
                return
        yield inflater.flush()
        if not inflater.eof:
            self.problem = f"the {self._compression} stream is cut short"


def _up_to_the_error(inflater: Any, data: bytes) -> Iterator[bytes]:
    """zlib discards the output of a call that fails, so repeat that call a byte at a time."""
    try:
        for position in range(len(data)):
            yield inflater.decompress(data[position : position + 1])
    except zlib.error:
        return


def starts_with_a_record(head: bytes) -> bool:
    return is_header(inflated_head(head, compression_of(head)), 0)
