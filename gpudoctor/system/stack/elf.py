"""Where a shared library tells the Linux loader to look for others."""

from __future__ import annotations

import struct
from pathlib import Path
from typing import BinaryIO

_PT_LOAD, _PT_DYNAMIC = 1, 2
_DT_STRTAB, _DT_RPATH, _DT_RUNPATH = 5, 15, 29
_LONGEST = 1 << 18


def search_paths(library: Path) -> tuple[list[Path], list[Path]]:
    """The folders that are searched before LD_LIBRARY_PATH (RPATH) and after it (RUNPATH)."""
    try:
        with library.open("rb") as file:
            rpath, runpath = _read(file)
    except (OSError, ValueError, LookupError, StopIteration, struct.error):  # absent, or no 64-bit library
        return [], []
    entries = dict.fromkeys(filter(None, (runpath or rpath).split(":")))
    folders = [Path(entry.replace("$ORIGIN", str(library.parent))) for entry in entries]
    return ([], folders) if runpath else (folders, [])


def _read(file: BinaryIO) -> tuple[str, str]:
    def at(offset: int, size: int = _LONGEST) -> bytes:
        file.seek(offset)
        return file.read(min(size, _LONGEST))

    magic, table, count = struct.unpack("<6s26xQ16xH", at(0, 58))
    if magic != b"\x7fELF\x02\x01":
        return "", ""
    segments = list(struct.iter_unpack("<I4xQQ8xQ16x", at(table, 56 * count)))  # kind, offset, address, size
    dynamic = next(at(offset, size) for kind, offset, _, size in segments if kind == _PT_DYNAMIC)
    tags = dict(struct.iter_unpack("<qQ", dynamic))
    strings = next(
        offset + tags[_DT_STRTAB] - address
        for kind, offset, address, size in segments
        if kind == _PT_LOAD and address <= tags[_DT_STRTAB] < address + size
    )
    rpath, runpath = (at(strings + tags[tag]) if tag in tags else b"" for tag in (_DT_RPATH, _DT_RUNPATH))
    return rpath.partition(b"\0")[0].decode(), runpath.partition(b"\0")[0].decode()
