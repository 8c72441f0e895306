"""glibc's heap, which keeps the memory of small blocks after they are freed."""

from __future__ import annotations

import ctypes
import sys
from typing import Any

_COUNTS = ("arena", "ordblks", "smblks", "hblks", "hblkhd", "usmblks", "fsmblks", "uordblks", "fordblks", "keepcost")


class _Mallinfo2(ctypes.Structure):
    _fields_ = [(name, ctypes.c_size_t) for name in _COUNTS]


def trim_heap() -> None:
    """Give its unused pages back to the system."""
    if malloc_trim := _glibc_function("malloc_trim"):
        malloc_trim(ctypes.c_size_t(0))


def heap_in_use() -> int:
    """The bytes that are allocated, or 0 without glibc 2.33 or later."""
    mallinfo2 = _glibc_function("mallinfo2")
    if mallinfo2 is None:
        return 0
    mallinfo2.restype = _Mallinfo2
    counts = mallinfo2()
    return int(counts.uordblks + counts.hblkhd)


def _glibc_function(name: str) -> Any:
    return getattr(ctypes.CDLL(None), name, None) if sys.platform == "linux" else None
