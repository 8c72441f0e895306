"""What a cause's file declares."""

from __future__ import annotations

import enum
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from gpudoctor.core.diagnosis import Confidence, Evidence, Fix, LayerStep, Location
from gpudoctor.core.machine import Holder
from gpudoctor.parse.passages import Passage
from gpudoctor.parse.phrase import Found
from gpudoctor.parse.report import Report

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

# How much a sign says for its cause.
PROOF = 100  # it names the cause, and outranks other causes' signs in the same error
STRONG = 80  # this cause, unless another has proof
LIKELY = 60  # a symptom that usually has this cause
POSSIBLE = 45  # a symptom that sometimes has it; the card lists the candidates
HUNCH = 0  # nothing from text alone, but worth examining in a live kernel


@dataclass(frozen=True)
class Match(Found):
    """A sign found in a report. `match["name"]`, `.number("name")` and `.shape("name")` give its fields."""

    report: Report

    @property
    def passage(self) -> Passage:
        return self.report.passage_at(self.start)


@dataclass(frozen=True)
class Finding:
    """What a cause found out. Empty fields keep what the text said; None among the fixes is dropped."""

    headline: str = ""
    evidence: Sequence[str | Evidence] = ()
    fixes: Sequence[Fix | None] = ()
    set_in: Location | None = None
    layers: Sequence[LayerStep] = ()
    holders: Sequence[Holder] = ()
    remedies: Sequence[str] = ()
    confirmed: bool = True  # whether it settles the cause; it has no effect on what a sign says
    from_source: bool = False  # the error and the source settle it, though no probe has seen it

    @property
    def confidence(self) -> Confidence:
        return "confirmed" if self.confirmed and not self.from_source else "likely"


class RuledOut(enum.Enum):
    RULED_OUT = enum.auto()


RULED_OUT = RuledOut.RULED_OUT


@dataclass(frozen=True)
class Sign:
    """A message that points to a cause. The template's language is in parse/phrase.py."""

    template: str
    weight: int = STRONG
    says: str | Callable[[Match], str | Finding] = ""  # the headline, with {fields}; the cause's summary by default
    when: Callable[[Match], object] | None = None  # a further condition
    generic: bool = False  # other libraries say this too, so it counts only in an error from TensorFlow or Keras
    at_startup: bool = False  # TensorFlow logs this and carries on, so it does not explain an unrelated error


@dataclass(frozen=True)
class Cause:
    id: str
    summary: str  # one sentence, which is the headline when nothing sharper is known
    explanation: str
    check: str  # how to tell it from its look-alikes
    remedies: Sequence[str]  # best first
    signs: Sequence[Sign]
    # In a live kernel: a finding, RULED_OUT if the probes contradict the cause, or None if they cannot tell.
    examine: Callable[[Scene, Match], Finding | RuledOut | None] | None = None
