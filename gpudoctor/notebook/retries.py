"""What the next card says when a fix fails in the same way."""

from __future__ import annotations

from dataclasses import replace

from gpudoctor.core.diagnosis import Diagnosis, Evidence


def after_failed_fix(diagnosis: Diagnosis, previous: Diagnosis | None, cell: str) -> Diagnosis:
    """If the cell was one of the previous card's fixes, say so and move on to the remedies that are left."""
    if previous is None or previous.cause != diagnosis.cause:
        return diagnosis
    tried = next((fix for fix in previous.fixes if fix.code.strip() == cell.strip()), None)
    if tried is None:
        return diagnosis
    earlier_tries = [it for it in previous.evidence if it.label == "Tried"]
    tries = (*earlier_tries, Evidence(f"“{tried.title}” ran, and the cell failed in the same way.", "Tried"))
    untried = [fix for fix in diagnosis.fixes or previous.fixes if not any(f"“{fix.title}”" in it.text for it in tries)]
    remedies = diagnosis.remedies
    return replace(
        diagnosis,
        evidence=(*tries, *diagnosis.evidence),
        fixes=tuple(untried),
        remedies=(*remedies[len(tries) :], *remedies[: len(tries)]),
    )
