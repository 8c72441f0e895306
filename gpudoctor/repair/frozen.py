"""The finished steps that must not run again, and why."""

from __future__ import annotations

from collections import defaultdict

from gpudoctor.repair.flow.values import Store
from gpudoctor.repair.timeline import Step
from gpudoctor.repair.tracing import Flow

TRAINS = "trains"
FAILED = "did not finish"
OLD_WEIGHTS = "used weights that have changed since"
_ORDER = ("runs a command", "writes files", "downloads", "asks for input", TRAINS)


def frozen_steps(flow: Flow) -> dict[Step, str]:
    """Each with the words that complete "cell [3], line 2, which …"."""
    frozen: dict[Step, str] = {}
    for step in flow.steps:
        effects = step.past.effects - ({TRAINS} if step.is_redone else set())
        if step.status in ("done", "changed", "broken", "removed") and effects:
            frozen[step] = TRAINS if TRAINS in effects else next(effect for effect in _ORDER if effect in effects)
        elif step.status == "broken":
            frozen[step] = FAILED
    return {**dict.fromkeys(_users_of_old_weights(flow, frozen), OLD_WEIGHTS), **frozen}


def _users_of_old_weights(flow: Flow, frozen: dict[Step, str]) -> list[Step]:
    """A score or prediction can be had again only from the weights that a model has today."""
    trained = {store for step in frozen for store in step.past.trained}
    last_change: dict[Store, int] = defaultdict(lambda: -1)
    for step in flow.steps:
        for mutation in step.past.mutations if step.status != "undone" and not step.is_redone else ():
            if mutation.key == "weights" and mutation.manner != "build":
                last_change[mutation.store] = step.position
    alive = {store for value in flow.at_the_failure.values.values() if value.stores for store in value.reachable()}
    return [
        step
        for step in flow.steps
        if step.status in ("done", "changed") and not step.is_redone
        if any(store not in alive or last_change[store] > step.position for store in step.past.uses_weights & trained)
    ]
