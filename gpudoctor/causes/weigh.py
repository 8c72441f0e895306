"""Rank the causes by the signs that a report shows."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache

from gpudoctor.causes.cause import HUNCH, LIKELY, POSSIBLE, STRONG, Cause, Match, Sign, Weight
from gpudoctor.causes.frameworks import MODULES, causes_for, own_causes
from gpudoctor.core.containment import contained
from gpudoctor.core.machine import Framework
from gpudoctor.parse import Report
from gpudoctor.parse.phrase import Phrase, phrase

# Errors that pass on a native failure. Others, such as ValueError, state their own cause.
_ECHOES = frozenset(
    f"{name}Error"
    for name in (
        *("Internal", "Unknown", "Cancelled", "Aborted", "Unavailable", "Unimplemented", "FailedPrecondition"),
        *("NotFound", "ResourceExhausted", "Runtime", "System", "Import", "CalledProcess", "DeadKernel"),
        *("XlaRuntime", "JaxRuntime", "Accelerator", "DistBackend", "ChildFailed"),
    )
)
_Index = dict[str, list[tuple[Phrase, Cause, Sign]]]


@dataclass(frozen=True)
class Suspect:
    cause: Cause
    sign: Sign
    match: Match
    score: Weight  # the sign's weight, or less if it stands only in the log
    gives_way: bool  # it loses to an equal score
    seconded_by: tuple[Suspect, ...] = ()  # the cause's other signs in the same message, best first

    @property
    def advice(self) -> tuple[str, ...]:
        """That of the best sign that has any."""
        advised = (sighting.sign.advice_for(sighting.match) for sighting in (self, *self.seconded_by))
        return next(filter(None, advised), ())


def rank(report: Report) -> list[Suspect]:
    """The causes with any sign in the report, best first. Between equals, the earlier line wins."""
    seen: dict[str, list[Suspect]] = {}
    for suspect in _sightings(report):
        seen.setdefault(suspect.cause.id, []).append(suspect)
    failed = any(not suspect.sign.at_startup and suspect.score for sightings in seen.values() for suspect in sightings)
    suspects = filter(None, (_weigh(sightings, report, failed) for sightings in seen.values()))
    order = [cause.id for cause in causes_for(report.framework, report.is_plain)]

    def precedence(suspect: Suspect) -> tuple[int, bool, int, int]:
        return -suspect.score, suspect.gives_way, suspect.match.start, order.index(suspect.cause.id)

    return sorted(suspects, key=precedence)


def contenders(suspects: list[Suspect]) -> list[Suspect]:
    """The best suspect, and those that the text cannot tell from it."""
    best, *others = suspects
    if best.score > LIKELY:
        return [best]
    return [best, *(other for other in others if _is_a_candidate(other))]


def _is_a_candidate(suspect: Suspect) -> bool:
    """The faintest signs name a cause only where there is no other."""
    return suspect.score > POSSIBLE or not suspect.gives_way


@cache
def sign_index() -> _Index:
    """The signs of every framework, by the plain words that a text must hold for them to be worth trying."""
    own = (cause for framework in MODULES for cause in own_causes(framework))
    return _indexed([*causes_for(None, is_plain=False), *own])


@cache
def _index_for(framework: Framework | None, is_plain: bool) -> _Index:
    return _indexed(causes_for(framework, is_plain))


def _indexed(causes: Iterable[Cause]) -> _Index:
    index: _Index = {}
    for cause in causes:
        for sign in cause.signs:
            for anchor in phrase(sign.template).anchors:
                index.setdefault(anchor, []).append((phrase(sign.template), cause, sign))
    return index


def _sightings(report: Report) -> Iterator[Suspect]:
    lowered = report.lowered
    index = _index_for(report.framework if report.framework in MODULES else None, report.is_plain)
    worth_trying = {
        (entry[1].id, id(entry[2])): entry for anchor in filter(lowered.__contains__, index) for entry in index[anchor]
    }
    for wording, cause, sign in worth_trying.values():
        if sign.generic and not report.from_tensorflow:
            continue
        with contained():
            for found in wording.find_in(report.messages, lowered):
                match = Match(found.start, found.text, found.fields, report)
                if sign.when is None or sign.when(match):
                    yield Suspect(cause, sign, match, sign.weight, sign.gives_way)


def _weigh(sightings: list[Suspect], report: Report, failed: bool) -> Suspect | None:
    """One cause's best sighting, scored by how it bears on the failure."""
    best, *others = sorted(sightings, key=_sharpness, reverse=True)
    best = replace(best, seconded_by=tuple(other for other in others if other.match.passage is best.match.passage))
    if any(suspect.match.passage.kind == "error" for suspect in sightings):
        return best
    only_at_startup = all(suspect.sign.at_startup for suspect in sightings)
    if not report.errors:
        failed_elsewhere = failed or (report.frames and not report.is_ours)
        return _at_most(best, HUNCH) if only_at_startup and failed_elsewhere else best
    if only_at_startup:
        return None
    if report.error_type in _ECHOES or report.error_type is None:
        return _at_most(best, STRONG, gives_way=True)  # the log explains an error that is only a symptom
    if best.match.passage.kind == "other":  # part of a message may have lost its heading
        return _at_most(best, POSSIBLE if report.from_tensorflow else HUNCH)
    return None


def _at_most(suspect: Suspect, most: Weight, gives_way: bool = False) -> Suspect:
    is_lower = (suspect.score, not suspect.gives_way) < (most, not gives_way)
    return suspect if is_lower else replace(suspect, score=most, gives_way=gives_way)


def _sharpness(sighting: Suspect) -> tuple[int, bool, bool, int]:
    return sighting.score, not sighting.gives_way, sighting.match.passage.kind == "error", len(sighting.match.fields)
