"""The sizes that PyTorch's out-of-memory message states."""

from __future__ import annotations

import re
from dataclasses import dataclass

from gpudoctor.core.diagnosis import Breakdown, Part
from gpudoctor.core.wording import size
from gpudoctor.parse import Report

_AMOUNT = r"(\d{1,12}(?:\.\d{1,3})?) ?(bytes|[kmgt]i?b)\b"
_WORDINGS = {
    "asked": ("tried to allocate #", "invalid buffer size: #", "requested(?: size)? ?: #"),
    "total": ("total capaci?ty of #", "# total capacity", "max allowed: #", "device limit ?: #"),
    "free": ("# (?:is )?free",),
    "tensors": ("# is allocated by pytorch", "# already allocated", "mps allocated: #", "currently allocated ?: #"),
    "cached": ("# is reserved by pytorch but unallocated", "# cached"),
    "reserved": ("# reserved in total",),
    "process": ("this process has #",),
}
_CUDA_ITSELF = 2**30  # at most about this much of a process's memory is outside PyTorch's allocator


@dataclass(frozen=True)
class Usage:
    """In bytes. What the message leaves out is None."""

    asked: float | None
    total: float | None
    free: float | None
    tensors: float | None
    cached: float  # reserved by PyTorch, and in no tensor
    process: float | None

    @property
    def outside(self) -> float:
        """What is in use, and not by this process's allocator."""
        if self.total is None or self.free is None or self.tensors is None:
            return 0
        return max(0, self.total - self.free - self.tensors - self.cached)

    @property
    def others(self) -> float:
        """What other processes hold, at least."""
        own = self.process - (self.tensors or 0) - self.cached if self.process else _CUDA_ITSELF
        return max(0, self.outside - max(0, own))

    @property
    def is_taken(self) -> bool:
        return self.total is not None and self.others > self.total / 2 and not self.is_one_tensor

    @property
    def is_one_tensor(self) -> bool:
        """Whether an empty GPU would not hold it."""
        return self.asked is not None and self.total is not None and self.asked > self.total

    @property
    def is_fragmented(self) -> bool:
        return bool(self.asked and self.total and self.cached > max(self.asked, self.total / 5))

    @property
    def breakdown(self) -> Breakdown | None:
        if self.tensors is None or self.free is None:
            return None
        amounts = {
            "tensors": self.tensors,
            "PyTorch's cache": self.cached,
            "CUDA and other processes": self.outside,
            "free": self.free,
        }
        return Breakdown("GPU memory", tuple(Part(name, amount, size(amount)) for name, amount in amounts.items()))


def usage_in(report: Report) -> Usage:
    """The sizes in the first out-of-memory message. A log may hold one for each rank."""
    start = re.search("out of memory|invalid buffer size|allocation on device", report.lowered)
    message = report.lowered[start.start() :][:2000] if start else ""
    message = re.split(r"(?<=.)(?:cuda|hip|backend) out of memory", message)[0]
    stated = {name: _amount(message, wordings) for name, wordings in _WORDINGS.items()}
    cached = stated["cached"] or max(0, (stated["reserved"] or 0) - (stated["tensors"] or 0))
    return Usage(stated["asked"], stated["total"], stated["free"], stated["tensors"], cached, stated["process"])


def _amount(message: str, wordings: tuple[str, ...]) -> float | None:
    """In bytes, from the first wording that the message has. `#` stands for a number with its unit."""
    for wording in wordings:
        if stated := re.search(wording.replace("#", _AMOUNT), message):
            number, unit = stated.groups()
            return float(number) * float(1024 ** "bkmgt".index(unit[0]))  # MPS writes GiB as GB
    return None
