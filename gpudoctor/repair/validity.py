"""Whether a card still fits the kernel when its button is clicked."""

from __future__ import annotations

import ast
from collections.abc import Mapping

from gpudoctor.core.diagnosis import Fix
from gpudoctor.repair.costs import consequences
from gpudoctor.repair.flow.values import Kind
from gpudoctor.repair.plan import Plan, plan
from gpudoctor.repair.recipe import Recipe, stamp_of
from gpudoctor.repair.replay import Unsound
from gpudoctor.repair.timeline import Step
from gpudoctor.source.history import History


class Outdated(Exception):
    """The message completes "This card is out of date: …"."""


def plan_now(fix: Fix, history: History, namespace: Mapping[str, object]) -> Plan:
    """The plan again, with any cells that have run since the card was shown."""
    recipe: Recipe = fix.recipe
    if not recipe.fits(history):
        raise Outdated("its cells have been changed since")
    for path, stamp in recipe.files.items():
        if stamp_of(path) != stamp:
            raise Outdated(f"`{path}` has changed since")
    own = [history.cells[position] for position in {*recipe.revisions, recipe.incident.at[0]}]
    for cell in history.cells[recipe.known_cells :]:
        if earlier := next((other for other in own if other.is_same_cell(cell)), None):
            raise Outdated(f"cell [{earlier.number}] has been run again since")
    try:
        planned = plan(recipe, history, namespace)
    except Unsound as reason:
        raise Outdated(f"after the cells that have run since, {reason}") from None
    if len(history.cells) > recipe.known_cells:
        _check_later_cells(planned)
        for said in consequences(planned, namespace):
            if said not in fix.consequences and not said.startswith("does not repeat"):
                raise Outdated(f"after the cells that have run since, it also {said}")
    return planned


def _check_later_cells(planned: Plan) -> None:
    """Raise `Outdated` if the user has made the repair by hand, or moved on. A changed setting is simply used."""
    replay = planned.replay
    later = [step for step in replay.flow.steps if step.original.order[0] >= planned.recipe.known_cells]
    own = (replay.needed | replay.staleness.stale) - set(later)
    assigned = {name for step in own if isinstance(step.statement.node, ast.Assign) for name in step.footprint.binds}
    at_fault = [step for step in own if step.stands_for(planned.recipe.incident.at)]
    # A fix to the model alone holds whatever has been done to the data, but not for other data under its name.
    touches_data = not replay.changed.isdisjoint(at_fault) or any(map(_prepares_data, own))
    guarded: tuple[Kind, ...] = ("network", "data", "container", "fixed", "object") if touches_data else ("network",)
    for step in later:
        _check_bindings(step, at_fault, assigned, guarded)
        _check_mutations(step, at_fault, guarded)


def _prepares_data(step: Step) -> bool:
    binds_data = any(value and value.has("data", "fixed") for value in step.footprint.binds.values())
    return binds_data and step.status != "unfinished" and not step.statement.is_definition


def _check_bindings(later: Step, at_fault: list[Step], assigned: set[str], guarded: tuple[Kind, ...]) -> None:
    """A later step may bind no name that the fix assigns, and give the failed statement no other input."""
    read = {name for step in at_fault for name in step.footprint.reads}
    for name, value in later.past.binds.items():
        is_other_data = name not in later.past.reads and bool(value and value.has("data", "fixed"))
        is_an_input = name in read and (value is None or value.has(*guarded) or is_other_data)
        if name in assigned or is_an_input:
            raise Outdated(f"{later.place} has given `{name}` another value since")


def _check_mutations(later: Step, at_fault: list[Step], guarded: tuple[Kind, ...]) -> None:
    inspected = {store for step in at_fault for store, _ in step.footprint.inspects if store.kind in guarded}
    if any(mutation.store in inspected and mutation.manner != "build" for mutation in later.past.mutations):
        raise Outdated(f"{later.place} has changed the model or its data since")
