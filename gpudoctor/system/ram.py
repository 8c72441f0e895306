"""RAM, against the container's limit where there is one."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import psutil

from gpudoctor.core.machine import Ram
from gpudoctor.system.platform import read_text


class _Names(NamedTuple):
    limit: str  # a file
    use: str  # a file
    cache: str  # the line of memory.stat for cache that the kernel can drop


_V2 = _Names("memory.max", "memory.current", "inactive_file")
_V1 = _Names("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file")


def read_ram(root: Path = Path("/")) -> Ram | None:
    try:
        host, this_kernel = psutil.virtual_memory(), psutil.Process().memory_info().rss
    except (OSError, psutil.Error):
        return None
    limits = [(int(text), folder, files) for folder, files in _groups(root) if (text := _number(folder / files.limit))]
    limit, folder, files = min(limits, default=(host.total, root, _V2))
    if limit >= host.total or not (used := _number(folder / files.use)):
        return Ram(host.total - host.available, host.total, this_kernel=this_kernel)
    cache = re.search(rf"^{files.cache} (\d+)", read_text(folder / "memory.stat"), re.MULTILINE)
    return Ram(max(0, int(used) - int(cache[1] if cache else 0)), limit, True, this_kernel)


def _groups(root: Path) -> Iterator[tuple[Path, _Names]]:
    """This process's memory cgroup and its ancestors. A container may see its own group as the root."""
    for controllers, path in re.findall(r"^\d+:([^:]*):/(.*)$", read_text(root / "proc/self/cgroup"), re.MULTILINE):
        if not controllers or "memory" in controllers.split(","):
            group = PurePosixPath(path)
            for level in (group, *group.parents):
                yield root / "sys/fs/cgroup" / controllers / level, _V1 if controllers else _V2


def _number(path: Path) -> str:
    text = read_text(path).strip()
    return text if text.isdecimal() else ""
