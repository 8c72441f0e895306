"""The text of a saved file, a block at a time."""

from __future__ import annotations

import codecs
import json
import re
from collections.abc import Iterator
from io import BufferedReader
from itertools import chain

from gpudoctor.saved.condense import BLOCK_BYTES

_GZIP = b"\x1f\x8b"
_LARGEST_UNPACKED = 128 << 20
_CONTROL = re.compile("[\x01-\x07\x0e-\x1a\x1c-\x1f]")


class BadInput(Exception):
    """A file that cannot be explained, and why."""


class SavedText:
    def __init__(self, file: BufferedReader) -> None:
        self._file = file
        self.damage = ""  # why a gzip file could not be read to its end

    def blocks(self) -> Iterator[str]:
        """At least one block. Raises BadInput if the file is not text."""
        is_packed = self._file.peek(len(_GZIP)).startswith(_GZIP)
        data = self._unpacked() if is_packed else iter(lambda: self._file.read(BLOCK_BYTES), b"")
        start = next(data, b"")
        encoding = json.detect_encoding(start[:3])  # given three bytes, it goes by the byte-order mark alone
        decoded = codecs.iterdecode(chain([start], data), encoding, "replace")
        blocks = (block.replace("\0", "") for block in decoded)  # a log that was emptied while open starts with NULs
        first = next(filter(None, blocks), "")
        if not first.strip() and len(start) < BLOCK_BYTES:
            raise BadInput(f"cannot be unpacked: {self.damage}" if self.damage else "is empty")
        if len(_CONTROL.findall(first)) > len(first) * 0.03:
            raise BadInput(
                "is binary, not a log or a notebook. Unpack an archive first, or check data files with `gpudoctor scan`"
            )
        yield first
        yield from blocks

    def _unpacked(self) -> Iterator[bytes]:
        """The unpacked blocks as far as they go, since a job that is killed leaves its gzip stream unfinished."""
        from gpudoctor.scan.compression import Inflated

        inflated, total = Inflated(self._file, "GZIP"), 0
        reader = BufferedReader(inflated)
        while block := reader.read(BLOCK_BYTES):
            total += len(block)
            if total > _LARGEST_UNPACKED:
                raise BadInput(
                    f"unpacks to over {_LARGEST_UNPACKED >> 20} MiB. "
                    "To read it all, use `gzip -dc FILE | gpudoctor explain -`"
                )
            yield block
        self.damage = inflated.problem
