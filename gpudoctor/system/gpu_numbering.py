"""Which physical GPUs CUDA shows to this process, and in what order."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence

from gpudoctor.core.machine import Gpu

_INDEX = re.compile(r"\+?\d{1,9}")  # CUDA reads "1gpu" as 1


def cuda_visible(gpus: Sequence[Gpu]) -> list[Gpu | None] | None:
    """The GPU behind each CUDA index, with None for one that cannot be told from its neighbours.

    None in place of the list means that even their number is unknown: under MIG it depends on the driver.
    """
    setting = os.environ.get("CUDA_VISIBLE_DEVICES")
    visible = _cuda_order(gpus) if setting is None else selected_by(setting, gpus)
    if not _has_mig(gpus):
        return visible
    names_a_board = (setting or "").strip().startswith(("GPU-", "MIG-GPU-"))  # which stands for an instance on it
    return None if visible[1:] or None in visible or (names_a_board and not visible) else visible


def selected_by(setting: str, gpus: Sequence[Gpu]) -> list[Gpu | None]:
    """What a value of `CUDA_VISIBLE_DEVICES` selects. Its first entry decides between indices and UUIDs."""
    entries = [entry.strip() for entry in setting.split(",")]
    find = _by_index if _INDEX.match(entries[0]) else _by_uuid
    ordered, positions = _cuda_order(gpus), list[int]()
    for position in (find(entry, gpus) for entry in entries):
        if position is None:  # CUDA keeps what precedes the first invalid entry
            break
        if position in positions:  # a repeat makes the whole list invalid
            return []
        positions.append(position)
    return [(ordered if find is _by_index else gpus)[position] for position in positions]


def _by_index(entry: str, gpus: Sequence[Gpu]) -> int | None:
    number = _INDEX.match(entry)
    return int(number[0]) if number and int(number[0]) < len(gpus) else None


def _by_uuid(entry: str, gpus: Sequence[Gpu]) -> int | None:
    matches = [position for position, gpu in enumerate(gpus) if (gpu.uuid or "").startswith(entry)]
    return matches[0] if entry.startswith(("GPU-", "MIG-")) and len(matches) == 1 else None


def _cuda_order(gpus: Sequence[Gpu]) -> list[Gpu | None]:
    """NVML counts by PCI bus. CUDA does too, but by default it puts what it guesses is the fastest GPU first."""
    by_bus = os.environ.get("CUDA_DEVICE_ORDER") == "PCI_BUS_ID" or len({gpu.name for gpu in gpus}) == 1
    return list(gpus) if len(gpus) == 1 or (by_bus and not _has_mig(gpus)) else [None] * len(gpus)


def _has_mig(gpus: Sequence[Gpu]) -> bool:
    return any((gpu.uuid or "").startswith("MIG-") for gpu in gpus)
