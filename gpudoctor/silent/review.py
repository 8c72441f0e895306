"""The cards of a cell's silent faults."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from gpudoctor.causes.cause import Cause, Finding
from gpudoctor.causes.device import not_present
from gpudoctor.complete import completed
from gpudoctor.core.budget import Budget
from gpudoctor.core.diagnosis import Diagnosis
from gpudoctor.diagnose import of_cause, with_finding
from gpudoctor.scene.details import details_of
from gpudoctor.scene.staged import StagedScene
from gpudoctor.silent.cell_runs import CellRuns
from gpudoctor.silent.devices import absent_devices, unused_gpu
from gpudoctor.source.history import History


def device_cards(history: History, namespace: Mapping[str, Any], seconds: float) -> Iterator[Diagnosis]:
    for scene, name in absent_devices(history, namespace, Budget(seconds)):
        if finding := not_present.CAUSE.ask(scene, device=name):
            evidence = ["Soft placement ran the code on another device, without a word.", *finding.evidence]
            yield _diagnosis(scene, not_present.CAUSE, replace(finding, evidence=evidence, fixes=finding.fixes[:1]))


def unused_gpu_card(history: History, namespace: Mapping[str, Any], seconds: float) -> Diagnosis | None:
    scene = StagedScene(history, namespace, [], Budget(seconds))
    verdict = unused_gpu(scene)
    return verdict and _diagnosis(scene, *verdict)


def run_card(runs: CellRuns, history: History) -> Diagnosis | None:
    verdict = runs.verdict(history)
    if verdict is None:
        return None
    scene, cause, finding = verdict
    later = "The cell's error came after this, and may only follow from it." if history.unfinished else ""
    diagnosis = completed(_diagnosis(scene, cause, replace(finding, evidence=[*finding.evidence, later])), scene)
    return diagnosis if diagnosis.has_a_cure else replace(diagnosis, details=details_of(diagnosis, scene))


def _diagnosis(scene: StagedScene, cause: Cause, finding: Finding) -> Diagnosis:
    diagnosis = with_finding(of_cause(cause, finding.confidence), finding)
    return replace(diagnosis, trigger="silent", failed_at=scene.code.failed_at, machine=scene.machine)
