"""The one card that a trial gives."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from gpudoctor.core.diagnosis import TRIAL_PASSED, TRIAL_UNFINISHED, Diagnosis, Evidence, Fix
from gpudoctor.core.wording import names
from gpudoctor.trial.attempt import Outcome
from gpudoctor.trial.search import Search, Trail

_PUT_BACK = "The variables and files are as they were."


def card_of(search: Search, trail: Trail) -> Diagnosis:
    outcome = trail.outcome
    first = trail.mended[0] if trail.mended else outcome.fault
    if first is None:
        return _without_a_fault(search, trail)
    also = _later_faults(trail.mended[1:])
    tried = [Evidence(f"“{fix.title}” did not help in the trial.", "Tried") for fix in search.failed_fixes]
    fixes = [_whole_fix(search, trail)] if trail.offer else _untried_fixes(search, trail, first)
    if any(fix and fix.grade == "guess" for fix in fixes) and not trail.offer:
        tried.append(Evidence("A guess is not tried.", "Trial"))
    return replace(
        first,
        trigger="trial",
        evidence=(*first.evidence, *also, *tried, *_account(outcome, with_a_fix=bool(trail.offer))),
        fixes=tuple(filter(None, fixes)),
        remedies=(*(outcome.forecast.warnings() if outcome.forecast else ()), *first.remedies),
    )


def _later_faults(faults: tuple[Diagnosis, ...]) -> list[Evidence]:
    """Their headlines, and the further faults that their own fixes had taken in."""
    headlines = [Evidence(f"{fault.headline}.", "Also") for fault in faults]
    return headlines + [evidence for fault in faults for evidence in fault.evidence if evidence.label == "Also"]


def _without_a_fault(search: Search, trail: Trail) -> Diagnosis:
    outcome = trail.outcome
    evidence = tuple(_account(outcome, with_a_fix=False))
    if outcome.forecast is None:
        headline = "The trial found no fault, but could not go to the end"
        return Diagnosis(TRIAL_UNFINISHED, headline, "confirmed", "trial", evidence=evidence)
    backup = outcome.backup and search.finish(*search.extended(trail, outcome.backup))
    return Diagnosis(
        TRIAL_PASSED,
        "The trial ran to the end, and found no fault",
        "confirmed",
        "trial",
        evidence=evidence,
        fixes=(backup,) if backup else (),
        remedies=tuple(outcome.forecast.warnings()),
    )


def _whole_fix(search: Search, trail: Trail) -> Fix | None:
    """The one fix with all the edits of the trail. It is a guess if the cell would still fail."""
    assert trail.offer is not None
    offer = replace(trail.offer, checked="tried" if trail.outcome.forecast else "no")
    if fault := trail.outcome.fault:
        stop = f"the cell would then stop at {fault.failed_at or 'another fault'}: {fault.headline}"
        offer = replace(offer, grade="guess", consequences=(stop, *offer.consequences))
    return search.finish(offer, trail.recipe)


def _untried_fixes(search: Search, trail: Trail, fault: Diagnosis) -> list[Fix | None]:
    """Guesses, and commands. A cell that investigates would look for variables that the trial has taken back."""
    repairs = [fix for fix in fault.fixes if fix.kind == "repair" and fix not in search.failed_fixes]
    return [search.finish(*search.extended(trail, fix)) if fix.recipe else fix for fix in repairs]


def _account(outcome: Outcome, with_a_fix: bool) -> Iterator[Evidence]:
    """The rows that say how the run went."""
    run = "With the fix, the trial" if with_a_fix else "The trial"
    if outcome.stopped:
        place = f" at {outcome.stopped_at}" if outcome.stopped_at else ""
        yield Evidence(f"{run} stopped{place}, because {outcome.stopped}.", "Trial")
    elif outcome.forecast and with_a_fix:
        yield Evidence(f"{run} ran to the end.", "Trial")
    if outcome.skipped:
        doubt = " The error may only follow from that." if outcome.fault else ""
        yield Evidence(f"It left out {names(outcome.skipped)}.{doubt}", "Trial")
    if outcome.has_cut:
        doubt = " Code that counts on a late epoch can fail for that alone." if outcome.fault else ""
        yield Evidence(f"Its work was cut to a few steps.{doubt}", "Trial")
    yield Evidence(_PUT_BACK, "Trial")
    yield from (Evidence(check, "Data") for check in outcome.checks)
    if outcome.forecast:
        yield from outcome.forecast.rows()
