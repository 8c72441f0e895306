"""Look over a cell that succeeded."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from gpudoctor.causes.cause import Cause, Finding
from gpudoctor.causes.device import not_present
from gpudoctor.core.budget import Budget
from gpudoctor.core.diagnosis import Diagnosis
from gpudoctor.diagnose import of_cause, with_finding
from gpudoctor.silent.devices import absent_devices, unused_gpu
from gpudoctor.silent.scene import QuietScene, Training
from gpudoctor.silent.training import fault_of
from gpudoctor.source.history import History

_GLANCE_SECONDS = 0.2  # all that a healthy run may cost
_MOST_RUNS = 10


def review(
    history: History, namespace: Mapping[str, Any], records: Sequence[Any], names_a_device: bool, seconds: float
) -> Iterator[Diagnosis]:
    """`records` are the Histories of the cell's training runs. The card that matters most comes last."""
    glance, in_full = Budget(min(seconds, _GLANCE_SECONDS)), Budget(seconds)
    for scene, name in absent_devices(history, namespace) if names_a_device else ():
        scene.budget = in_full
        if finding := scene.ask(not_present.CAUSE, device=name):
            evidence = ["Soft placement ran the code on another device, without a word.", *finding.evidence]
            yield _diagnosis(scene, not_present.CAUSE, replace(finding, evidence=evidence, fixes=finding.fixes[:1]))
    for number, record in enumerate(records[:_MOST_RUNS]):
        run = Training(history, namespace, record)
        run.budget = in_full
        if number == 0 and (verdict := unused_gpu(run)):
            yield replace(_diagnosis(run, *verdict), failed_at=None)
        run.budget = in_full if run.lost_its_loss else glance
        verdict = fault_of(run)
        if verdict and run.budget.spent and not in_full.spent:  # a glance found it, but not its full extent
            run.budget = in_full
            verdict = fault_of(run)
        if verdict:
            yield _diagnosis(run, *verdict)
            return


def _diagnosis(scene: QuietScene, cause: Cause, finding: Finding) -> Diagnosis:
    diagnosis = with_finding(of_cause(cause, finding.confidence), finding)
    return replace(diagnosis, trigger="silent", failed_at=scene.code.failed_at, machine=scene.machine)
