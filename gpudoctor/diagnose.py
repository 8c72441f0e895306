"""From a report, and a live scene where there is one, to a diagnosis."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from gpudoctor.causes.cause import HUNCH, RULED_OUT, Cause, Finding
from gpudoctor.causes.red_herrings import red_herrings
from gpudoctor.causes.weigh import Suspect, contenders, rank
from gpudoctor.core.containment import contained
from gpudoctor.core.diagnosis import Candidate, Confidence, Diagnosis, Evidence, Fix, Location
from gpudoctor.core.wording import shorten
from gpudoctor.parse import Report
from gpudoctor.parse.frames import Frame
from gpudoctor.parse.outline import outline_of
from gpudoctor.parse.passages import Passage
from gpudoctor.parse.phrase import phrase

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

_LONGEST_ROOT_MESSAGE = 1500
_LONGEST_SENTENCE = 600
# XLA refuses a whole step for data that the step could not have used either, such as text labels.
_OPEN_TO_DOUBT = ("unknown", "model.op-shape", "model.dtype", "model.input-shape", "device.xla-unsupported")


def from_text(report: Report, suspects: list[Suspect] | None = None) -> Diagnosis | None:
    """What the text alone shows. None if the error is not about TensorFlow, Keras or the GPU."""
    suspects = [suspect for suspect in (rank(report) if suspects is None else suspects) if suspect.score > HUNCH]
    if not suspects:
        return _unknown(report) if report.is_ours else None
    rivals = contenders(suspects)
    if len(rivals) == 1:
        return _describe(report, rivals[0], "likely")
    candidates = tuple(Candidate(suspect.cause.id, suspect.cause.summary, suspect.cause.check) for suspect in rivals)
    undecided = replace(_describe(report, rivals[0], "undecided"), candidates=candidates)
    return replace(undecided, ignore=red_herrings(report, undecided))


def from_scene(scene: Scene, suspects: list[Suspect]) -> Diagnosis | None:
    """Let the suspects examine the scene, best first, until one settles it."""
    standing: list[Suspect] = []
    unsettled: dict[str, Finding] = {}
    for suspect in suspects:
        finding = None
        if suspect.cause.examine:
            scene.code.changes_results = suspect.cause.id.startswith(("model.", "data."))
            with contained():
                finding = suspect.cause.examine(scene, suspect.match)
        if finding is RULED_OUT:
            continue
        if isinstance(finding, Finding):
            if finding.settles:
                settled = with_finding(_describe(scene.report, suspect, finding.confidence), finding)
                return settled if finding.probed else _unless_the_contract_knows_better(settled, scene)
            unsettled[suspect.cause.id] = finding
        standing.append(suspect)
    diagnosis = from_text(scene.report, standing)
    if diagnosis is None and any(suspect.score > HUNCH for suspect in suspects):
        diagnosis = _unknown(scene.report)
    if diagnosis and diagnosis.cause in unsettled:
        diagnosis = with_finding(diagnosis, unsettled[diagnosis.cause])
    return diagnosis and _unless_the_contract_knows_better(diagnosis, scene)


def _unless_the_contract_knows_better(diagnosis: Diagnosis, scene: Scene) -> Diagnosis:
    """Data that is seen not to fit outranks what the error's words or the source suggest about shapes and types."""
    from gpudoctor.contract.violations import violations

    if not diagnosis.cause.startswith(_OPEN_TO_DOUBT):
        return diagnosis
    scene.code.changes_results = True
    violation = next((violation for violation in violations(scene) if violation.raises), None)
    if violation is None or violation.cause.id == diagnosis.cause:
        return diagnosis
    described = _located(of_cause(violation.cause, violation.finding.confidence), scene.report, scene.report.root)
    return with_finding(described, violation.finding)


def of_cause(cause: Cause, confidence: Confidence) -> Diagnosis:
    remedies = tuple(cause.remedies) if cause.is_narrow else ()
    return Diagnosis(cause.id, cause.summary, confidence, explanation=cause.explanation, remedies=remedies)


def with_finding(diagnosis: Diagnosis, finding: Finding) -> Diagnosis:
    evidence = (fact if isinstance(fact, Evidence) else Evidence(fact) for fact in finding.evidence if fact)
    return replace(
        diagnosis,
        headline=shorten(finding.headline, _LONGEST_SENTENCE) or diagnosis.headline,
        evidence=tuple(replace(fact, text=shorten(fact.text, _LONGEST_SENTENCE)) for fact in evidence)
        or diagnosis.evidence,
        fixes=best_first(finding.fixes) or diagnosis.fixes,
        set_in=finding.set_in or diagnosis.set_in,
        layers=tuple(finding.layers) or diagnosis.layers,
        breakdown=finding.breakdown or diagnosis.breakdown,
        holders=tuple(finding.holders) or diagnosis.holders,
        remedies=tuple(finding.remedies) if finding.replaces_advice else diagnosis.remedies,
    )


def best_first(fixes: Iterable[Fix | None]) -> tuple[Fix, ...]:
    """The cause's own order stands among the fixes that one click finishes."""
    distinct = dict.fromkeys(filter(None, fixes))
    return tuple(sorted(distinct, key=lambda fix: (fix.kind != "repair", fix.grade == "guess", not fix.code)))


def _describe(report: Report, suspect: Suspect, confidence: Confidence) -> Diagnosis:
    passage = suspect.match.passage
    root = passage if passage.kind == "error" or not report.errors else report.root
    wording = phrase(suspect.sign.template).outline(suspect.match)
    diagnosis = _located(of_cause(suspect.cause, confidence), report, root, wording)
    if root is not passage:
        diagnosis = replace(diagnosis, evidence=(Evidence(shorten(passage.message, 300), "Logged"),))
    with contained():
        diagnosis = replace(diagnosis, remedies=suspect.advice or diagnosis.remedies)
    with contained():
        says = suspect.sign.says
        said = says.format_map(suspect.match.fields) if isinstance(says, str) else says(suspect.match)
        return with_finding(diagnosis, Finding(said) if isinstance(said, str) else said)
    return diagnosis


def _unknown(report: Report) -> Diagnosis:
    headline = f"{_who_failed(report)} failed for a reason that gpudoctor does not recognise"
    return _located(Diagnosis("unknown", headline, "unknown"), report, report.tensorflows_error)


def _who_failed(report: Report) -> str:
    if not report.through_keras or report.framework == "TensorFlow":
        return report.framework or "TensorFlow"
    return f"Keras on {report.framework}" if report.framework else "Keras"


def _located(diagnosis: Diagnosis, report: Report, root: Passage | None, wording: str = "") -> Diagnosis:
    return replace(
        diagnosis,
        trigger="text",
        framework=report.framework,
        error_type=root.error_type if root else None,
        root_message=shorten(root.message, _LONGEST_ROOT_MESSAGE) if root else "",
        outline=outline_of(report, root.error_type if root else None, wording),
        node=report.node,
        op=report.op,
        device=report.device,
        failed_at=_location([frame for frame in report.traceback_of(root) if frame.is_users]),
        ignore=red_herrings(report, diagnosis),
    )


def _location(frames: Sequence[Frame]) -> Location | None:
    """The innermost line. A graph error's stack quotes no source, but the traceback above it may."""
    last = next((frame for frame in reversed(frames) if frame.line), None)
    if last is None:
        return None
    same = (
        frame.source for frame in frames if (frame.file, frame.cell, frame.line) == (last.file, last.cell, last.line)
    )
    return Location(last.line, last.cell, None if last.in_a_cell else last.file, max(same, key=len)[:300])
