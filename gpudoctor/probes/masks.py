"""How the sequences in some data are padded."""

from __future__ import annotations

from dataclasses import dataclass

from gpudoctor.core.budget import Budget
from gpudoctor.probes.data import Chunks, Column


@dataclass
class Padding:
    """Counts of rows."""

    rows: int = 0
    left: int = 0  # padding, then real steps
    gaps: int = 0  # padding between real steps
    empty: int = 0

    @property
    def faults(self) -> int:
        return self.left + self.gaps + self.empty


def padding_of(column: Column, pad_value: float, budget: Budget) -> Padding:
    """For ids of shape (rows, steps), or features of shape (rows, steps, width)."""
    padding = Padding()
    for chunk in Chunks(column, budget):
        real = (chunk != pad_value).reshape(*chunk.shape[:2], -1).any(2)
        runs = (real[:, 1:] & ~real[:, :-1]).sum(1) + real[:, 0]
        padding.rows += len(real)
        padding.empty += int((runs == 0).sum())
        padding.gaps += int((runs > 1).sum())
        padding.left += int(((runs == 1) & ~real[:, 0]).sum())
    return padding
