"""Failures in another process: a shell command, or the kernel before this one. Only their text is left."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from gpudoctor.causes.cause import HUNCH
from gpudoctor.causes.weigh import Suspect, rank
from gpudoctor.core.budget import Budget
from gpudoctor.core.diagnosis import Diagnosis, Evidence
from gpudoctor.core.wording import shorten
from gpudoctor.diagnose import from_scene, from_text
from gpudoctor.notebook.failure import LONGEST_SAVED_ERROR, ran_in_another_framework
from gpudoctor.notebook.native_log import LASTING
from gpudoctor.parse import Report, parse
from gpudoctor.scene.scene import Scene
from gpudoctor.source.history import History, location_of
from gpudoctor.system.other_frameworks import as_seen_by

if TYPE_CHECKING:
    from gpudoctor.notebook.command_output import FailedCommand

_KILLED = (-9, 137)


def suspects_in(report: Report) -> list[Suspect]:
    """The process did fail, so a line that TensorFlow logs and carries on from is not enough by itself."""
    return [
        suspect for suspect in rank(report) if suspect.score > HUNCH and (report.errors or not suspect.sign.at_startup)
    ]


def diagnose_here(report: Report, suspects: list[Suspect], history: History, seconds: float) -> Diagnosis | None:
    """The model and data were that process's own. Only the machine is the same, so only its causes look."""
    blind = [
        suspect
        if suspect.cause.id.startswith(LASTING)
        else replace(suspect, cause=replace(suspect.cause, examine=None))
        for suspect in suspects
    ]
    return from_scene(Scene(report, history, {}, Budget(seconds)), blind) if suspects else None


def diagnose_command(command: FailedCommand, history: History, seconds: float) -> Diagnosis | None:
    """None unless the output shows a cause that we know, or an error of TensorFlow's."""
    from gpudoctor.system.machine import read_machine

    report = parse(command.output + "\nKilled" * (command.exit_code in _KILLED))
    if ran_in_another_framework(report) or not (command.exit_code or _shows_a_failure(report)):
        return None
    diagnosis = diagnose_here(report, suspects_in(report), history, seconds)
    if diagnosis is None or diagnosis.cause == "unknown":
        diagnosis = from_text(report, []) if _shows_a_failure(report) else None
    if diagnosis is None:
        return None
    place = history.locate(command.file, command.line)
    started_at = location_of(*place) if place else None
    name = f"`{started_at.source}`" if started_at and diagnosis.failed_at else "The command"  # else the place shows it
    ending = [Evidence(f"{name} ended with exit code {command.exit_code}.", "Command")] if command.exit_code else []
    return replace(
        diagnosis,
        trigger="command",
        failed_at=diagnosis.failed_at or started_at,
        evidence=(*diagnosis.evidence, *ending),
        machine=as_seen_by(report.framework, read_machine()),
        full_error=shorten(report.text, LONGEST_SAVED_ERROR),
    )


def _shows_a_failure(report: Report) -> bool:
    """A traceback, or as much of its end as `tail` leaves. A program that only logs an error carries on."""
    if (report.errors and report.frames) or "Check failed" in report.text:
        return True
    last = next((passage for passage in reversed(report.passages) if passage.kind != "native"), None)
    if last is None:
        return False
    earlier_lines, _, last_line = last.text.rpartition("\n")
    lists_a_layers_arguments = last_line.startswith("•")  # as Keras does at the end of an error
    if last.kind == "error" and (lists_a_layers_arguments or not earlier_lines):
        return True
    return parse(last_line).from_tensorflow
