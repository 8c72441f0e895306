"""The changes for one fault in the data, before they are joined with those for the others."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from gpudoctor.causes.cause import Finding
from gpudoctor.core.wording import capitalised, listing

if TYPE_CHECKING:
    from gpudoctor.core.diagnosis import Fix, Grade
    from gpudoctor.repair.code import Code
    from gpudoctor.source.changes import Change
    from gpudoctor.source.site import Site

_SUREST_FIRST = ("exact", "likely", "guess")


@dataclass(frozen=True)
class Proposal:
    fault: str  # a sentence without its full stop
    site: Site
    action: str = ""  # in lower case, as in "add `.jpg` to each name"
    changes: Sequence[Change | None] = ()  # empty if no repair is known
    consequences: Sequence[str] = ()
    grade: Grade = "likely"


def joined_fix(code: Code, proposals: Sequence[Proposal]) -> Fix | None:
    """One fix for all the faults, or none if one of them has no repair."""
    if not proposals or not all(proposal.changes for proposal in proposals):
        return None
    return code.fix(
        capitalised(listing(dict.fromkeys(proposal.action for proposal in proposals))),
        dict.fromkeys(change for proposal in proposals for change in proposal.changes),
        consequences=list(dict.fromkeys(line for proposal in proposals for line in proposal.consequences)),
        grade=max((proposal.grade for proposal in proposals), key=_SUREST_FIRST.index),
    )


def joined_finding(code: Code, proposals: Sequence[Proposal]) -> Finding | None:
    """The first fault is the headline."""
    if not proposals:
        return None
    headline, *others = dict.fromkeys(proposal.fault for proposal in proposals)
    evidence = [f"{fault}." for fault in others]
    return Finding(headline, evidence, [joined_fix(code, proposals)], proposals[0].site.location, probed=True)
