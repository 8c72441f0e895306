"""What the next card says when a fix has not helped."""

from __future__ import annotations

from dataclasses import replace

from gpudoctor.core.diagnosis import Diagnosis, Evidence, Fix


def is_the_same_fault(found: Diagnosis, earlier: Diagnosis) -> bool:
    """Another fault of the same cause has another headline."""
    return (found.cause, found.headline) == (earlier.cause, earlier.headline)


def after_plain_fix(found: Diagnosis, previous: Diagnosis | None, cell: str) -> Diagnosis:
    """For a fix that is an ordinary cell, such as a command."""
    if previous is None or not is_the_same_fault(found, previous):
        return found
    tried = next((fix for fix in previous.fixes if not fix.recipe and fix.code.strip() == cell.strip()), None)
    return with_tried(replace(found, fixes=found.fixes or previous.fixes), previous, tried) if tried else found


def with_tried(
    found: Diagnosis, previous: Diagnosis, tried: Fix, outcome: str = "the cell failed in the same way"
) -> Diagnosis:
    """Say so, and move on to the fixes and remedies that are left."""
    earlier_tries = [evidence for evidence in previous.evidence if evidence.label == "Tried"]
    tries = (*earlier_tries, Evidence(f"“{tried.title}” ran, and {outcome}.", "Tried"))
    turn = 1 if found is previous else len(tries)
    return replace(
        found,
        evidence=(*tries, *(evidence for evidence in found.evidence if evidence.label != "Tried")),
        fixes=tuple(fix for fix in found.fixes if not any(f"“{fix.title}”" in each.text for each in tries)),
        remedies=(*found.remedies[turn:], *found.remedies[:turn]),
    )
