"""Would libjpeg-turbo decode this JPEG?

It only warns about damaged pixel data, and gives up on markers and tables alone. So we check those and decode nothing.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from functools import lru_cache

from gpudoctor.scan.report import Undecodable

_MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd7\xff]")
_MARKER_AMONG_RESTARTS = re.compile(rb"\xff[\xc0-\xcf\xd8-\xfe]")  # looking for a restart skips invalid markers
_FRAMES = {0xC0: False, 0xC1: False, 0xC2: True, 0xC9: False, 0xCA: True}  # marker → is it progressive?
_ARITHMETIC_FRAMES = (0xC9, 0xCA)  # they need no Huffman tables
_MOST_BLOCKS = 10  # in one unit of a scan with several components
_IGNORED = frozenset({*range(0xE0, 0xF0), 0xFE, 0xDC})
_HUFFMAN, _CONDITIONING, _END, _SCAN, _QUANTIZATION, _RESTART_INTERVAL = 0xC4, 0xCC, 0xD9, 0xDA, 0xDB, 0xDD


@dataclass
class _Image:
    frame: int = 0
    components: list[bytes] = field(default_factory=list)  # id, sampling factors, quantization table
    quantization: set[int] = field(default_factory=set)
    huffman: dict[int, bool] = field(default_factory=dict)  # table id → is it usable?
    restarts: bool = False
    scans: int = 0
    is_whole: bool = False  # one sequential scan held every component


def check_jpeg(data: bytes) -> int:
    """The number of channels. Raises Undecodable."""
    image, position = _Image(), 2
    while match := (_MARKER_AMONG_RESTARTS if image.restarts and image.scans else _MARKER).search(data, position):
        marker, start = data[match.start() + 1], match.end()
        if marker == _END and image.scans:
            return len(image.components)
        length = int.from_bytes(data[start : start + 2], "big")
        position = start + max(length, 2)
        if position > len(data) and (marker in _IGNORED or not image.scans):
            break
        if marker not in _IGNORED and (length < 2 or not _accepts(image, marker, data[start + 2 : position])):
            raise Undecodable(f"is a JPEG with a damaged or unsupported segment (FF{marker:02X})", match.start())
    raise Undecodable("is a JPEG that is cut short", len(data))


def _accepts(image: _Image, marker: int, body: bytes) -> bool:
    """Whether libjpeg accepts this segment. What it defines is noted in `image`."""
    if marker in _FRAMES:
        return _frame(image, marker, body)
    if marker == _SCAN:
        return _scan(image, body)
    if marker == _HUFFMAN:
        tables = _huffman_tables(body)
        image.huffman.update(tables or {})
        return tables is not None
    if marker == _RESTART_INTERVAL:
        image.restarts = any(body)
        return len(body) == 2
    if marker == _CONDITIONING:
        return len(body) % 2 == 0 and max(body[::2], default=0) < 32
    return marker == _QUANTIZATION and _quantization(image, body)


def _frame(image: _Image, marker: int, body: bytes) -> bool:
    if image.frame or len(body) < 6 or body[0] != 8 or body[5] not in (1, 3, 4) or len(body) != 6 + 3 * body[5]:
        return False
    image.frame, image.components = marker, [body[at : at + 3] for at in range(6, len(body), 3)]
    height, width = int.from_bytes(body[1:3], "big"), int.from_bytes(body[3:5], "big")
    for factors in zip(*(divmod(component[1], 16) for component in image.components), strict=True):
        if not all(1 <= factor <= 4 and max(factors) % factor == 0 for factor in factors):
            return False
    return 0 < height * width * body[5] < 1 << 29 and max(height, width) <= 65500


def _quantization(image: _Image, body: bytes) -> bool:
    position = 0
    while position < len(body):
        is_wide, table = divmod(body[position], 16)
        if table > 3:
            return False
        image.quantization.add(table)
        position += 129 if is_wide else 65
    return position == len(body)


@lru_cache(maxsize=64)  # most encoders write the same tables into every file
def _huffman_tables(body: bytes) -> dict[int, bool] | None:
    tables = {}
    while len(body) > 16:
        table, counts = body[0], body[1:17]
        symbols, body = body[17 : 17 + sum(counts)], body[17 + sum(counts) :]
        if table & 0xEF > 3 or len(symbols) > 256 or len(symbols) < sum(counts):
            return None
        codes_fit = sum(count << (15 - length) for length, count in enumerate(counts)) < 1 << 16
        tables[table] = codes_fit and (table > 15 or max(symbols, default=0) <= 15)
    return None if body else tables


def _scan(image: _Image, body: bytes) -> bool:
    if image.is_whole or not body or not 1 <= body[0] <= 4 or len(body) != 4 + 2 * body[0]:
        return False
    used = _components_of_scan(image, body)
    if used is None:
        return False
    is_progressive = _FRAMES[image.frame]
    image.is_whole = not image.scans and len(used) == len(image.components) and not is_progressive
    image.scans += 1
    if is_progressive and not _is_progression(body):
        return False
    return image.frame in _ARITHMETIC_FRAMES or _has_tables(image, body)


def _components_of_scan(image: _Image, scan: bytes) -> list[bytes] | None:
    """None if one is not in the frame or has no quantization table, or if together they have too many blocks."""
    unused, used = list(image.components), []
    for wanted in scan[1:-3:2]:
        component = next((component for component in unused if component[0] == wanted), None)
        if component is None or component[2] not in image.quantization:
            return None
        unused.remove(component)
        used.append(component)
    blocks = sum((component[1] >> 4) * (component[1] & 15) for component in used)
    return used if len(used) == 1 or blocks <= _MOST_BLOCKS else None


def _is_progression(scan: bytes) -> bool:
    first, last, (high, low) = scan[-3], scan[-2], divmod(scan[-1], 16)
    band_is_valid = last == 0 if first == 0 else first <= last < 64 and scan[0] == 1
    return band_is_valid and high in (0, low + 1) and low <= 13


def _has_tables(image: _Image, scan: bytes) -> bool:
    """Whether the Huffman tables that the scan needs are there and usable."""
    dc = [tables >> 4 for tables in scan[2:-3:2]]
    ac = [16 + (tables & 15) for tables in scan[2:-3:2]]
    if not _FRAMES[image.frame]:  # the standard tables stand in for missing ones, as Motion JPEG needs
        return all(image.huffman.get(table, table in (0, 1, 16, 17)) for table in dc + ac)
    is_an_ac_band, is_a_refinement = scan[-3] > 0, scan[-1] >> 4 > 0
    if is_an_ac_band:
        return all(map(image.huffman.get, ac))
    return is_a_refinement or all(map(image.huffman.get, dc))
