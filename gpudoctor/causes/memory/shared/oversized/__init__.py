"""Why one tensor is too large: a broadcast, a weight, a whole data set or a batch. The same on a GPU and in RAM."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from gpudoctor.causes.cause import Finding
from gpudoctor.causes.memory.shared.lighter import for_a_preset
from gpudoctor.causes.memory.shared.oversized.all_pairs import examine_broadcast, examine_diagonal
from gpudoctor.causes.memory.shared.oversized.from_text import advice, says
from gpudoctor.causes.memory.shared.oversized.step import examine_step
from gpudoctor.causes.memory.shared.oversized.whole_data import examine_whole_data
from gpudoctor.causes.memory.shared.room import limit_of
from gpudoctor.core.wording import size
from gpudoctor.probes.allocator import Allocation, failed_allocation
from gpudoctor.probes.holders import largest_holders

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

__all__ = ["advice", "examine", "says"]


def examine(scene: Scene, memory: str, allocation: Allocation | None = None) -> Finding:
    """Find out what is too large. `allocation` is for an error whose words are not TensorFlow's or XLA's."""
    allocation = allocation or failed_allocation(scene.report)
    limit = limit_of(scene, allocation, memory)
    available = f"the {size(limit)} available" if limit else memory
    finding = (
        examine_broadcast(scene, allocation)
        or examine_diagonal(scene, allocation)
        or examine_whole_data(scene, allocation, limit, available)
        or examine_step(scene, allocation, limit, available)
        or Finding(remedies=for_a_preset(scene.report, limit), settles=False)
    )
    in_use = f"{size(allocation.in_use)} was already in use." if allocation.in_use else ""
    return replace(finding, evidence=[*finding.evidence, in_use], holders=largest_holders(scene.namespace))
