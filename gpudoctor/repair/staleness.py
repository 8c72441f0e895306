"""Which steps a change reaches, and which must be made again although their values stay the same."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from gpudoctor.repair.flow.values import Key, Mutation, Store
from gpudoctor.repair.timeline import Step


class Marks:
    """Parts of objects."""

    def __init__(self) -> None:
        self._keys: dict[Store, set[Key]] = defaultdict(set)

    def add(self, mutation: Mutation) -> None:
        self._keys[mutation.store].add(mutation.key)

    def clear(self, mutation: Mutation) -> None:
        if mutation.manner == "set" and mutation.store in self._keys:
            self._keys[mutation.store].discard(mutation.key)

    def touch(self, store: Store, key: Key) -> bool:
        return any(overlap(key, marked) for marked in self._keys.get(store, ()))


def overlap(key: Key, other: Key) -> bool:
    return key is None or other is None or key == other


@dataclass
class Staleness:
    stale: set[Step] = field(default_factory=set)  # they would give other values now
    renewed: set[Step] = field(default_factory=set)  # the same values, but they refer to an object that is made again
    skipped: list[Step] = field(default_factory=list)  # a change reaches them, but they cannot run again


def spread(
    steps: Sequence[Step], changed: Collection[Step], renewed: Collection[Step], frozen: Collection[Step]
) -> Staleness:
    found = Staleness()
    stale_names: set[str] = set()
    stale_parts, renewed_parts = Marks(), Marks()
    remade: set[int | None] = set()  # the positions whose objects are made again
    first = min((step.position for step in [*changed, *renewed]), default=len(steps))
    for step in steps[first:]:
        footprint = step.footprint
        is_stale = (
            step in changed
            or not stale_names.isdisjoint(footprint.reads)
            or any(stale_parts.touch(*part) for part in footprint.inspects)
        )
        # Training still counts as skipped, so that the rows that it has seen are not drawn again.
        is_stale &= not step.is_settled or step in changed or "trains" in step.past.effects
        if step in frozen:
            found.skipped += [step] * is_stale
            stale_names -= footprint.binds.keys()
        elif is_stale:
            found.stale.add(step)
            remade.add(step.position)
            stale_names |= _new_values(step)
            for mutation in footprint.mutations | step.past.mutations:
                is_taken_back = step.status == "removed" and mutation.manner == "train"  # training never is
                if mutation.manner != "build" and mutation.store.kind != "iterator" and not is_taken_back:
                    stale_parts.add(mutation)
        else:
            is_renewed = step in renewed or (not step.is_settled and _refers_to_remade(step, remade, renewed_parts))
            stale_names -= footprint.binds.keys()
            for mutation in footprint.mutations:
                stale_parts.clear(mutation)
                if is_renewed and mutation.manner in ("step", "set"):
                    renewed_parts.add(mutation)
            if is_renewed:
                found.renewed.add(step)
                remade.add(step.position)
    return found


def _new_values(step: Step) -> set[str]:
    """An edited import leaves most of its names as they were."""
    new, old = step.footprint.binds, step.past.binds
    same = {name for name, value in new.items() if value and value.path and value == old.get(name)}
    return {*new, *old} - same if step.statement.is_import and not step.footprint.reads else {*new, *old}


def _refers_to_remade(step: Step, remade: set[int | None], renewed_parts: Marks) -> bool:
    footprint = step.footprint
    held = (store for store in footprint.holds if store.kind not in ("fixed", "random"))
    linked = (store for store in footprint.links if store.kind not in ("fixed", "random", "trainer"))
    changes = [mutation for mutation in footprint.mutations if mutation.manner != "train"]
    return any(store.creator in remade for store in [*held, *linked, *(change.store for change in changes)]) or any(
        renewed_parts.touch(change.store, change.key) for change in changes if change.manner != "build"
    )
