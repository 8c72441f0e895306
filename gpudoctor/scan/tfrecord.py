"""Walk through a TFRecord file in a fixed buffer, verify every checksum, and carry on after damage."""

from __future__ import annotations

import io
import itertools
import struct
from collections.abc import Callable, Iterator
from contextlib import suppress

from gpudoctor.scan import checksums
from gpudoctor.scan.checksums import FRAME, HEADER, length_at
from gpudoctor.scan.compression import Inflated, compression_of, inflated_head, open_records
from gpudoctor.scan.formats import format_of, is_not
from gpudoctor.scan.paths import first_bytes, size_of
from gpudoctor.scan.report import Damage, FileReport

BUFFER_SIZE = 4 << 20  # google-crc32c releases the GIL only for 1 MiB or more
_MOST_LISTED = 1000

Tick = Callable[[int], None]  # is told each count of bytes read, and may raise to stop the walk


def check_tfrecord(path: str, tick: Tick = lambda count: None) -> FileReport:
    head = first_bytes(path)
    compression = compression_of(head)
    with open_records(path, compression) as stream:
        walk = Walk(stream, tick)
        stretches = walk.damage()
        damage = tuple(itertools.islice(stretches, _MOST_LISTED))
        count = len(damage) + sum(1 for _ in stretches)
    inside, format_name = inflated_head(head, compression), "TFRecord"
    if inside and not walk.records and not checksums.is_header(inside, 0):
        damage, count, format_name = (Damage(is_not("TFRecords", inside)),), 1, format_of(inside)
    return FileReport(path, "tfrecord", size_of(path), format_name, compression, walk.records, damage, count)


class Walk:
    def __init__(self, stream: io.RawIOBase, tick: Tick) -> None:
        import numpy as np  # here, so that `explain` does not pay for it

        self._stream, self._tick = stream, tick
        self._buffer = np.empty(BUFFER_SIZE, np.uint8)
        self._data = self._buffer[:0]  # the filled part
        self._base = 0  # the offset of `_data` in the file
        self._at = 0  # the next unread byte of `_data`
        self._ended = False
        self.records = 0  # readable records so far
        self._lost = 0

    def damage(self) -> Iterator[Damage]:
        """Each unreadable stretch, in order."""
        damage = None
        while self._fill():
            bounds = self._whole_records()
            if len(bounds) > 1 and checksums.all_intact(self._data, bounds):
                self.records += len(bounds) - 1
                self._at, damage = bounds[-1], None
                continue
            until = self._base + max(bounds[-1], self._at + 1)
            while self._offset < until and (self._at < len(self._data) or self._fill()):
                if damage := self._one_record():
                    self._lost += 1
                    yield damage
        ends_in_damage = damage is not None and damage.end is None
        if isinstance(self._stream, Inflated) and self._stream.problem and not ends_in_damage:
            yield Damage(self._stream.problem, self._offset, None, self.records + self._lost)

    @property
    def _offset(self) -> int:
        return self._base + self._at

    def _fill(self) -> int:
        """Move the unread bytes to the front, read more behind them, and return how many there are."""
        filled = len(self._data) - self._at
        view = self._buffer.data
        view[:filled] = view[self._at : len(self._data)]
        while filled < BUFFER_SIZE and not self._ended:
            count = self._stream.readinto(view[filled:]) or 0
            filled, self._ended = filled + count, not count
            self._tick(count)
        self._base, self._at, self._data = self._offset, 0, self._buffer[:filled]
        return filled

    def _has(self, count: int) -> bool:
        return len(self._data) - self._at >= count or self._fill() >= count

    def _whole_records(self) -> list[int]:
        """The bounds of the records in the buffer, by their unverified lengths. This is the hot loop."""
        data, position, bounds = self._data.data, self._at, []
        with suppress(struct.error, OverflowError):  # cheaper than a test on each round
            while True:
                bounds.append(position)
                position += length_at(data, position)[0] + FRAME
        return bounds if bounds[-1] <= len(data) else bounds[:-1]

    def _one_record(self) -> Damage | None:
        """Move past the next record, and give its damage if it has any."""
        start, number = self._offset, self.records + self._lost
        if not self._has(HEADER):
            self._at = len(self._data)
            return Damage(self._cut_short(), start, None, number)
        if not checksums.is_header(self._data, self._at):
            claimed_end = start + length_at(self._data.data, self._at)[0] + FRAME
            end = self._resynchronise()
            return Damage("the length checksum fails", start, end, number, end == claimed_end)
        size = length_at(self._data.data, self._at)[0] + FRAME
        is_buffered = size + HEADER <= BUFFER_SIZE
        intact = self._buffered_record(size) if is_buffered else self._long_record(size)
        if intact:
            self.records += 1
            return None
        if self._offset < start + size and self._at == len(self._data):
            return Damage(self._cut_short(), start, None, number)
        return Damage("the data checksum fails", start, self._offset, number, self._offset == start + size)

    def _buffered_record(self, size: int) -> bool:
        self._has(size + HEADER)
        data, end = self._data, self._at + size
        intact = end <= len(data) and checksums.matches(checksums.crc(data[self._at + HEADER : end - 4]), data, end - 4)
        if intact or end == len(data) or checksums.is_header(data, end):
            self._at = end
        else:  # bytes were lost or added, so the next record may start anywhere
            self._resynchronise()
        return intact

    def _long_record(self, size: int) -> bool:
        self._at += HEADER
        checksum, left = 0, size - FRAME
        while left and self._has(1):
            piece = self._data[self._at : self._at + min(left, BUFFER_SIZE)]
            checksum, left = checksums.extend_crc(checksum, piece), left - len(piece)
            self._at += len(piece)
        intact = self._has(4) and checksums.matches(checksum, self._data, self._at)
        self._at = min(self._at + 4, len(self._data))
        return intact

    def _resynchronise(self) -> int | None:
        """Move on to the next valid header and return its offset, or else to the end of the file."""
        self._at += 1
        while (header_at := checksums.next_header(self._data, self._at)) is None:
            if self._ended:
                self._at = len(self._data)
                return None
            self._at = max(self._at, len(self._data) - HEADER + 1)
            self._fill()
        self._at = header_at
        return self._offset

    def _cut_short(self) -> str:
        return (self._stream.problem if isinstance(self._stream, Inflated) else "") or "the file is cut short"
