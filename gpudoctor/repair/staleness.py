"""Which steps a change reaches, and which must be made again although their values stay the same."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from gpudoctor.repair.flow.values import Key, Mutation, Store
from gpudoctor.repair.timeline import Step


class _Marks:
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
    """Go forward from the changed and the renewed steps, and find all those that they reach."""
    front = _Front()
    first = min((step.position for step in [*changed, *renewed]), default=len(steps))
    for step in steps[first:]:
        is_stale = step in changed or front.reaches(step)
        if step in frozen:
            front.pass_frozen(step, is_stale)
        elif is_stale:
            front.pass_stale(step)
        else:
            front.pass_unchanged(step, is_renewed=step in renewed or front.renews(step))
    return front.staleness


class _Front:
    """What is out of date at one point of the timeline."""

    def __init__(self) -> None:
        self.staleness = Staleness()
        self._stale_names: set[str] = set()
        self._stale_parts, self._renewed_parts = _Marks(), _Marks()
        self._remade: set[int | None] = set()  # the positions whose objects are made again

    def reaches(self, step: Step) -> bool:
        """Whether the step reads something that would have another value now."""
        # Training still counts as skipped, so that the rows that it has seen are not drawn again.
        if step.is_settled and "trains" not in step.past.effects:
            return False
        reads_a_name = not self._stale_names.isdisjoint(step.footprint.reads)
        return reads_a_name or any(self._stale_parts.touch(*part) for part in step.footprint.inspects)

    def renews(self, step: Step) -> bool:
        """Whether the step refers to an object that is made again, or changes one."""
        if step.is_settled:
            return False
        footprint = step.footprint
        held = [store for store in footprint.holds if store.kind not in ("fixed", "random")]
        linked = [store for store in footprint.links if store.kind not in ("fixed", "random", "trainer")]
        mutations = [mutation for mutation in footprint.mutations if mutation.manner != "train"]
        mutated = [mutation.store for mutation in mutations]
        if any(store.creator in self._remade for store in [*held, *linked, *mutated]):
            return True
        parts = ((mutation.store, mutation.key) for mutation in mutations if mutation.manner != "build")
        return any(self._renewed_parts.touch(*part) for part in parts)

    def pass_frozen(self, step: Step, is_stale: bool) -> None:
        if is_stale:
            self.staleness.skipped.append(step)
        self._stale_names -= step.footprint.binds.keys()

    def pass_stale(self, step: Step) -> None:
        self.staleness.stale.add(step)
        self._remade.add(step.position)
        self._stale_names |= _new_values(step)
        for mutation in step.footprint.mutations | step.past.mutations:
            is_kept_training = step.status == "removed" and mutation.manner == "train"  # it is never taken back
            if mutation.manner != "build" and mutation.store.kind != "iterator" and not is_kept_training:
                self._stale_parts.add(mutation)

    def pass_unchanged(self, step: Step, is_renewed: bool) -> None:
        self._stale_names -= step.footprint.binds.keys()
        for mutation in step.footprint.mutations:
            self._stale_parts.clear(mutation)
            if is_renewed and mutation.manner in ("step", "set"):
                self._renewed_parts.add(mutation)
        if is_renewed:
            self.staleness.renewed.add(step)
            self._remade.add(step.position)


def _new_values(step: Step) -> set[str]:
    """An edited import leaves most of its names as they were."""
    new, old = step.footprint.binds, step.past.binds
    same = {name for name, value in new.items() if value and value.path and value == old.get(name)}
    return {*new, *old} - same if step.statement.is_import and not step.footprint.reads else {*new, *old}
