"""What a cause's file declares."""

from __future__ import annotations

import enum
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from gpudoctor.core.diagnosis import Breakdown, Confidence, Evidence, Fix, LayerStep, Location
from gpudoctor.core.machine import Holder
from gpudoctor.parse.passages import Passage
from gpudoctor.parse.phrase import Found
from gpudoctor.parse.report import Report

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene


class Weight(enum.IntEnum):
    """How much a sign says for its cause."""

    HUNCH = 0  # nothing from text alone, but worth examining in a live kernel
    POSSIBLE = 1  # a symptom that sometimes has this cause; the card lists the candidates
    LIKELY = 2  # a symptom that usually has it
    STRONG = 3  # this cause, unless another has proof
    PROOF = 4  # it names the cause, and outranks other causes' signs in the same error


HUNCH, POSSIBLE, LIKELY, STRONG, PROOF = Weight


@dataclass(frozen=True)
class Match(Found):
    """A sign found in a report. `match["name"]`, `.number("name")` and `.shape("name")` give its fields."""

    report: Report

    @property
    def passage(self) -> Passage:
        return self.report.passage_at(self.start)


# What to do, best first: lines with the sign's {fields}, or a function that writes them. It may find none that fits.
Advice = str | Sequence[str] | Callable[[Match], str | Sequence[str]]


@dataclass(frozen=True)
class Finding:
    """What a cause found out. Empty fields keep what the text said; None among the fixes is dropped."""

    headline: str = ""
    evidence: Sequence[str | Evidence] = ()
    fixes: Sequence[Fix | None] = ()
    set_in: Location | None = None
    layers: Sequence[LayerStep] = ()
    breakdown: Breakdown | None = None
    holders: Sequence[Holder] = ()
    remedies: Sequence[str] = ()
    settles: bool = True  # no other suspect need be examined; it has no effect on what a sign says
    probed: bool = False  # a probe saw the fault in a live object, a file or the machine

    @property
    def confidence(self) -> Confidence:
        return "confirmed" if self.settles and self.probed else "likely"

    @property
    def replaces_advice(self) -> bool:
        """Advice from the error text could contradict a finding that names the fault and repairs it."""
        return bool(self.remedies or (self.headline and any(fix and fix.kind == "repair" for fix in self.fixes)))


class RuledOut(enum.Enum):
    RULED_OUT = enum.auto()


RULED_OUT = RuledOut.RULED_OUT


@dataclass(frozen=True)
class Sign:
    """A message that points to a cause. The template's language is in parse/phrase.py."""

    template: str
    weight: Weight = STRONG
    says: str | Callable[[Match], str | Finding] = ""  # the headline, with {fields}; the cause's summary by default
    when: Callable[[Match], object] | None = None  # a further condition
    generic: bool = False  # other libraries say this too, so it counts only in an error from TensorFlow or Keras
    at_startup: bool = False  # TensorFlow logs this and carries on, so it does not explain an unrelated error
    advice: Advice = ()
    gives_way: bool = False  # it loses to any other sign of the same weight, which says more

    def advice_for(self, match: Match) -> tuple[str, ...]:
        if callable(self.advice):
            return _lines(self.advice(match))
        return tuple(line.format_map(match.fields) for line in _lines(self.advice))


def _lines(advice: str | Sequence[str]) -> tuple[str, ...]:
    return tuple(filter(None, [advice] if isinstance(advice, str) else advice))


def advising(advice: Advice, signs: Iterable[Sign]) -> list[Sign]:
    """The signs, with this advice on those that have none of their own."""
    return [sign if sign.advice or sign.weight == HUNCH else replace(sign, advice=advice) for sign in signs]


@dataclass(frozen=True)
class Cause:
    id: str
    summary: str  # one sentence, which is the headline when nothing sharper is known
    explanation: str
    check: str  # how to tell it from its look-alikes
    remedies: Sequence[str]  # for the list of causes in the docs, best first
    signs: Sequence[Sign]
    # In a live kernel: a finding, RULED_OUT if the probes contradict the cause, or None if they cannot tell.
    examine: Callable[[Scene, Match], Finding | RuledOut | None] | None = None
    is_narrow: bool = False  # `remedies` hold for every sign, so a card that has no sharper advice shows them

    def ask(self, scene: Scene, **fields: object) -> Finding | None:
        """What it finds when it is told what the error, had there been one, would have said."""
        match = Match(0, "", {name: str(value) for name, value in fields.items()}, scene.report)
        finding = self.examine(scene, match) if self.examine else None
        return finding if isinstance(finding, Finding) else None
