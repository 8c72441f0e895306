"""Try a cell, and each repair for what fails in it, until a run reaches the end."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from operator import attrgetter

from gpudoctor.complete import joined
from gpudoctor.core.diagnosis import Diagnosis, Fix
from gpudoctor.repair.code import Code
from gpudoctor.repair.merge import merged
from gpudoctor.repair.recipe import Incident, Order, Recipe, stamp_of
from gpudoctor.repair.replay import Unsound
from gpudoctor.source.history import History
from gpudoctor.trial.attempt import Bench, Outcome, attempt
from gpudoctor.trial.largest_batch import BatchSearch

_SECONDS = 25.0  # for all the runs together, without the time to compile
_LEAST_SECONDS = 5.0  # for each
_MOST_RUNS = 10


@dataclass(frozen=True)
class Trail:
    """The repairs made so far, and how the run with them ended."""

    recipe: Recipe
    outcome: Outcome
    offer: Fix | None = None  # their titles, grade and consequences
    mended: tuple[Diagnosis, ...] = ()

    @property
    def rank(self) -> tuple[bool, bool, int]:
        return self.outcome.forecast is not None, self.outcome.fault is None, len(self.mended)


class Search:
    """Runs the cell with one fix after another. `incident` says from which statement the work is still to do."""

    def __init__(self, history: History, incident: Incident, bench: Bench) -> None:
        self._history, self._bench = history, bench
        self._code = Code(history, bench.namespace)
        self._unchanged = Recipe(incident, (history.cells[incident.at[0]].digest,), len(history.cells), {})
        self._seconds, self._runs = _SECONDS, 0
        self.failed_fixes: list[Fix] = []

    def best(self, known: Diagnosis | None = None) -> Trail:
        """The trail that gets furthest. `known` is the card of a failure that need not be met again."""
        outcome = Outcome(known) if known else self._run(self._unchanged)
        return self._go_on(Trail(self._unchanged, outcome))

    def finish(self, offer: Fix, recipe: Recipe) -> Fix | None:
        """The fix for the kernel as it is, in which the trial has left nothing."""
        return self._code.finish(offer, replace(recipe, files={path: stamp_of(path) for path in recipe.files}))

    def extended(self, trail: Trail, fix: Fix) -> tuple[Fix, Recipe]:
        """The trail's offer and recipe with one more fix, which was written for the cells as the trail leaves them."""
        recipe = merged(trail.recipe, fix.recipe, self._history)
        shortcuts = recipe.shortcuts if trail.offer else fix.recipe.shortcuts
        changes_results = fix.recipe.incident.changes_results or bool(trail.offer and recipe.incident.changes_results)
        recipe = replace(
            recipe,
            incident=replace(recipe.incident, changes_results=changes_results),
            shortcuts=tuple(way for way in shortcuts if self._has_run(way.edited) and self._has_run(way.after)),
            reruns_today=tuple(filter(self._has_run, recipe.reruns_today)),
        )
        # What the fix's own plan would have cost is about the trial's variables, which are gone.
        offer = replace(fix, consequences=tuple(line for line in fix.consequences if line not in fix.recipe.costs))
        return joined(trail.offer, offer) if trail.offer else offer, recipe

    def _has_run(self, order: Order) -> bool:
        """Whether the statement has really run, and is not among those that are only being tried."""
        position, first = self._unchanged.incident.at
        return order[0] != position or order[1] < first

    def _go_on(self, trail: Trail) -> Trail:
        best = trail
        for further in self._with_each_fix(trail):
            best = max(best, further, key=attrgetter("rank"))
            if best.outcome.fault is None:
                break
        return best

    def _with_each_fix(self, trail: Trail) -> Iterator[Trail]:
        """For each fix of the trail's fault that helps, the best trail that goes on from it."""
        fault = trail.outcome.fault
        if fault is None:
            return
        for fix in fault.fixes:
            if fix.kind != "repair" or not (fix.recipe and fix.can_run) or self._runs >= _MOST_RUNS:
                continue
            further = self._with_fix(trail, fault, fix)
            if _has_not_helped(further):
                self.failed_fixes.append(fix)
            else:
                yield self._go_on(further)

    def _with_fix(self, trail: Trail, fault: Diagnosis, fix: Fix) -> Trail:
        """Run with one more fix. One that offers several batch sizes becomes the fix for the largest that fits."""
        if choices := fix.recipe.batches:
            fault, fix, outcome = BatchSearch(fault, choices, partial(self._measure, trail)).largest()
        else:
            self._bench.say(f"with “{fix.title}”")
            outcome = self._run(self.extended(trail, fix)[1])
        offer, recipe = self.extended(trail, fix)
        return Trail(recipe, outcome, offer, (*trail.mended, fault))

    def _measure(self, trail: Trail, fix: Fix) -> Outcome:
        """Run with one batch size. It has the whole time to itself, and does not count as a run."""
        self._bench.say(f"with “{fix.title}”")
        self._seconds, runs = _SECONDS, self._runs
        outcome = self._run(self.extended(trail, fix)[1])
        self._runs = runs
        return outcome

    def _run(self, recipe: Recipe) -> Outcome:
        try:
            plan = self._code.plan(recipe)
        except Unsound as reason:
            return Outcome(stopped=f"in this kernel {reason}")
        self._runs += 1
        outcome = attempt(plan, self._bench, max(self._seconds, _LEAST_SECONDS))
        self._seconds -= outcome.seconds
        return outcome


def _has_not_helped(trail: Trail) -> bool:
    """Whether the last fix failed in its own code, or the run met a fault that should be gone."""
    fault = trail.outcome.fault
    if fault is None:
        return False
    return not trail.outcome.can_go_on or any(_is_the_same(fault, earlier) for earlier in trail.mended)


def _is_the_same(fault: Diagnosis, earlier: Diagnosis) -> bool:
    is_in_the_same_line = _failed_line(fault) == _failed_line(earlier)
    return fault.headline == earlier.headline and (is_in_the_same_line or fault.cause != "unknown")


def _failed_line(fault: Diagnosis) -> str | None:
    return fault.failed_at.source if fault.failed_at else None
