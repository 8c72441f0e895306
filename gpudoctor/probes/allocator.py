"""The allocation that failed, from TensorFlow's message and its allocator's log."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass

from gpudoctor.parse import Report
from gpudoctor.parse.phrase import Shape

_ITEM_BYTES = {"float": 4, "double": 8, "half": 2, "bool": 1, "string": 24, "std::string": 24}
_AMOUNT = r"(\d[\d.]{0,24}(?:e\+\d+)?) ?(?:([KMGT])(?:i?B|\b))?"
_INITIALISERS = re.compile(r"(?:Stateless)?(?:Random|Truncated)\w+|Fill|Qr")
_BLOCKS = ("Out of memory while trying to allocate", "Out of memory allocating")
XLA_WORDINGS = (*_BLOCKS, "Failed to allocate request for … on device ordinal", "BufferAssignment OOM Debugging")
_TUNING = ("Failed to determine best", "autotun", "Failed to get configs")  # it tries one operation at a time


@dataclass(frozen=True)
class Allocation:
    shape: Shape | None
    dtype: str | None
    size: int | None
    limit: int | None  # all that the allocator may use
    in_use: int | None
    makes_a_weight: bool
    is_compiled: bool = False  # XLA asked for it
    is_whole_step: bool = False  # XLA plans all the temporary tensors of a step as one block
    arguments: int | None = None  # what XLA says that the step is given: weights, optimizer and one batch

    @property
    def rows(self) -> int | None:
        return self.shape[0] if self.shape else None


def failed_allocation(report: Report) -> Allocation:
    tensor = report.find("allocating tensor with shape{shape:shape}")
    typed = report.find("allocating tensor with shape{shape:shape} and type {dtype}")
    shape = tensor.shape("shape") if tensor else None
    dtype = typed["dtype"] if typed else None
    makes_a_weight = _makes_a_weight(report)
    is_compiled = shape is None and report.has(*XLA_WORDINGS)
    return Allocation(
        shape,
        dtype,
        size=_size(report, shape, dtype),
        limit=_limit(report),
        in_use=_last_amount(report, r"\bInUse: "),
        makes_a_weight=makes_a_weight,
        is_compiled=is_compiled,
        is_whole_step=is_compiled and report.has(*_BLOCKS) and not (makes_a_weight or report.has(*_TUNING)),
        arguments=_last_amount(report, r"(?:parameter allocation: ?|input/output arguments ?\()"),
    )


def item_bytes(dtype: str) -> int:
    bits = re.search(r"\d+", dtype)
    return _ITEM_BYTES.get(dtype) or (max(1, int(bits[0]) // 8) if bits else 4)


def _size(report: Report, shape: Shape | None, dtype: str | None) -> int | None:
    if shape is None:
        return _last_amount(report, r"(?:(?:trying|attempting) to allocate|allocate request for|memory allocating) ")
    return math.prod(length or 1 for length in shape) * item_bytes(dtype or "float")


def _limit(report: Report) -> int | None:
    """From the allocator's statistics, or else from the line that TensorFlow logs as it starts, or else from XLA."""
    created = report.find("device:GPU:{index:int} with {megabytes:int} MB memory")
    at_startup = created.number("megabytes") << 20 if created else None
    return _last_amount(report, r"\bLimit: ") or at_startup or _last_amount(report, r"exceeds the base limit ?\(")


def _makes_a_weight(report: Report) -> bool:
    if report.ran_through("initializer", "add_weight", "add_variable", "/variables.py"):
        return True
    if report.node:  # an op of a step's graph
        return False
    # Keras hides its own frames, which leaves the `build` of a library's or the user's layer.
    if report.frames and report.frames[-1].function.partition("(")[0] == "build":
        return True
    in_keras = not report.frames or report.ran_through("keras/")
    in_a_step = report.ran_through("dropout", "noise", "gradient")
    return bool(_INITIALISERS.fullmatch(report.op or "")) and in_keras and not in_a_step


def _last_amount(report: Report, label: str) -> int | None:
    amounts = re.findall(label + _AMOUNT, report.messages, re.I)
    if not amounts:
        return None
    number, unit = amounts[-1]
    return int(float(number.rstrip(".")) * 1024 ** " KMGT".index(unit.upper() or " "))
