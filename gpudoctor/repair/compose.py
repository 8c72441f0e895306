"""Make a fix from a cause's changes: first the edits, then the code that follows from them."""

from __future__ import annotations

import hashlib
import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace

from gpudoctor.core.diagnosis import APPLY, Fix
from gpudoctor.repair.actions import actions_of, listing
from gpudoctor.repair.costs import consequences, what_runs, why_restart
from gpudoctor.repair.keras_state import layers_of
from gpudoctor.repair.plan import Plan, plan
from gpudoctor.repair.recipe import Incident, Recipe, write_recipe
from gpudoctor.repair.replay import Unsound
from gpudoctor.repair.shared_settings import narrowed
from gpudoctor.source.changes import Change, Replace, Rerun, Unwritable
from gpudoctor.source.history import History

_THIS_KERNEL = os.urandom(8)


def compose(
    offer: Fix,
    changes: Sequence[Change],
    history: History,
    as_it_ran: History,
    namespace: Mapping[str, object],
    incident: Incident,
) -> Fix | None:
    """`offer` has the title and what the cause knows of the fix. None if the changes cannot all be written.

    The two histories differ after a silent fault, where the changes refer to one in which the cell has failed.
    """
    changes = _in_full(changes, history, namespace)
    at_the_use = [change.at_the_use or change if isinstance(change, Replace) else change for change in changes]
    outcomes: list[tuple[Recipe, Plan | Unsound]] = []
    for variant in [changes, at_the_use] if at_the_use != changes else [changes]:
        try:
            recipe = write_recipe(variant, history, namespace, incident)
        except Unwritable:
            continue
        try:
            outcomes.append((recipe, planned := plan(recipe, as_it_ran, namespace)))
        except Unsound as reason:
            outcomes.append((recipe, reason))
        else:
            if not planned.redraws:  # or else the data is made from that setting too
                break
    if not outcomes:
        return None
    recipe, outcome = min(outcomes, key=lambda pair: _redraws_in(pair[1]))
    return finished(offer, recipe, outcome, history, namespace)


def _redraws_in(outcome: Plan | Unsound) -> float:
    return len(outcome.redraws) if isinstance(outcome, Plan) else math.inf


def draft(
    offer: Fix, changes: Sequence[Change], history: History, namespace: Mapping[str, object], incident: Incident
) -> Fix | None:
    """A fix with a recipe but no plan, for cells that have not run as they stand. It is only ever merged."""
    try:
        recipe = write_recipe(_in_full(changes, history, namespace), history, namespace, incident)
    except Unwritable:
        return None
    return None if incident.needs_restart else replace(offer, code=APPLY, edits=recipe.edits(history), recipe=recipe)


def _in_full(changes: Sequence[Change], history: History, namespace: Mapping[str, object]) -> list[Change]:
    """The changes, with shared settings left alone, and with the layers of each model that is made anew."""
    own = [narrowed(change, history) for change in changes]
    reruns = [change for change in own if isinstance(change, Rerun)]
    parts = ((rerun, part) for rerun in reruns for part in layers_of(rerun.statement, history, namespace))
    return [*own, *(replace(rerun, statement=part) for rerun, part in parts)]


def finished(
    offer: Fix, recipe: Recipe, outcome: Plan | Unsound, history: History, namespace: Mapping[str, object]
) -> Fix | None:
    edits = recipe.edits(history) if offer.kind == "repair" else ()
    if isinstance(outcome, Unsound):
        if not edits:
            return None
        return replace(offer, code="", edits=edits, runs=why_restart(str(outcome), history), recipe=None)
    body = listing(actions_of(outcome, namespace), outcome)
    identity = repr((offer.title, body, edits, len(history.cells))).encode(errors="replace")
    costs = tuple(consequences(outcome, namespace))
    return replace(
        offer,
        code=f"{APPLY}{hashlib.sha256(_THIS_KERNEL + identity).hexdigest()[:8]}\n{body}",
        consequences=tuple(dict.fromkeys([*offer.consequences, *costs])),
        edits=edits,
        runs=what_runs(outcome),
        recipe=replace(recipe, resumes=outcome.rest is not None, costs=costs),
    )
