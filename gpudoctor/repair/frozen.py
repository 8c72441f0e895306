"""The finished steps that must not run again, and why."""

from __future__ import annotations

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
    last_change = _last_changes_of_weights(flow)
    alive = flow.at_the_failure.stores()

    def has_moved_on(store: Store, step: Step) -> bool:
        return store not in alive or last_change.get(store, -1) > step.position

    return [
        step
        for step in flow.steps
        if step.had_finished and not step.is_redone
        if any(has_moved_on(store, step) for store in step.past.uses_weights & trained)
    ]


def _last_changes_of_weights(flow: Flow) -> dict[Store, int]:
    return {store: step.position for step in flow.steps for store in changed_weights(step)}


def changed_weights(step: Step) -> set[Store]:
    """The objects whose weights the step has trained or set, unless the fix takes that back."""
    if step.status == "undone" or step.is_redone:
        return set()
    mutations = step.past.mutations
    return {mutation.store for mutation in mutations if mutation.key == "weights" and mutation.manner != "build"}
