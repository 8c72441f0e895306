"""Free space, and what takes it up."""

from __future__ import annotations

import heapq
import os
import shutil
import tempfile
from contextlib import suppress

from gpudoctor.core.budget import Budget


def largest_files(folder: str, budget: Budget, most: int = 3) -> list[tuple[int, str]]:
    """The largest files under a folder, with their sizes, as far as time allows."""
    sizes = []
    for parent, _, names in os.walk(folder):
        if budget.spent:
            break
        for path in (os.path.join(parent, name) for name in names):
            with suppress(OSError):
                sizes.append((os.lstat(path).st_size, path))
    return heapq.nlargest(most, sizes)


def roomier_folder(path: str, folder: str) -> tuple[str, int] | None:
    """The temporary folder and its free bytes, if it is on another disk that has more room."""
    other = tempfile.gettempdir()
    is_elsewhere = os.stat(path if os.path.exists(path) else folder).st_dev != os.stat(other).st_dev
    free = shutil.disk_usage(other).free
    room_here = shutil.disk_usage(folder).free if os.path.isfile(path) or not os.path.exists(path) else 0
    return (other, free) if is_elsewhere and free > room_here else None
