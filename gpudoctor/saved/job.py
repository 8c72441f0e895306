"""Among the logs of a `tf.distribute` job, find the worker that failed first."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from gpudoctor.causes.runtime.cancelled import CAUSE as CANCELLED
from gpudoctor.causes.runtime.cancelled import RELAYS
from gpudoctor.core.diagnosis import Diagnosis, Evidence
from gpudoctor.core.wording import names, shorten
from gpudoctor.diagnose import of_cause
from gpudoctor.parse.clean import strip_colour
from gpudoctor.saved.log import Log

_OF_A_JOB = re.compile(
    r"grpc://|/job:(?:worker|chief|ps)\b|MultiWorkerMirrored|Coordination(?:Service| agent)|Collective"
)
_WORKER_PREFIX = re.compile(r"^(?:> ?)*(?:\[((?:rank|worker|chief)[-: ]?\d{1,4})\]|([\w.-]{1,60}[-_]\d{1,3}) {1,30}\|)")
_TIME = re.compile(r"(\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d(?:\.\d{6})?)|\b[IWEF]0000 00:00:(\d{9,10}\.\d{1,9})")


def split_workers(log: Log) -> list[Log]:
    """One log for each worker, if the lines say whose they are, as `[worker-1]` or `worker-1 |` do."""
    lines: dict[str, list[str]] = {}
    name = ""
    for line in strip_colour(log.text).splitlines() if "]" in log.text or "|" in log.text else ():
        if prefix := _WORKER_PREFIX.match(line):
            name = prefix[1] or prefix[2]
        lines.setdefault(name, []).append(line)
    lines.pop("", None)
    return [Log(name, "\n".join(own), log.was_cut) for name, own in lines.items()] if len(lines) > 1 else [log]


def explain_log(log: Log) -> Diagnosis | None:
    workers = split_workers(log)
    verdict = first_failure(workers) if len(workers) > 1 else None
    return verdict[1] if verdict else log.diagnosis


def is_one_job(logs: Sequence[Log]) -> bool:
    return len(logs) > 1 and sum(bool(_OF_A_JOB.search(log.text)) for log in logs) >= min(2, len(logs) - 1)


def first_failure(logs: Sequence[Log]) -> tuple[Log, Diagnosis] | None:
    """The worker and its diagnosis. None if no worker failed."""
    echoes = [log for log in logs if _only_echoes(log)]
    failed = sorted((log for log in logs if log not in echoes and _failed(log)), key=_time_of_failure)
    quiet = [log for log in logs if log not in echoes and log not in failed]
    if failed:
        log = failed[0]
        diagnosis = _own_diagnosis(log)
        summary = f"`{log.name}` failed first."
    elif echoes and len(quiet) == 1:
        log = quiet[0]
        headline = (
            f"`{log.name}` stopped without an error, so it was probably killed: for want of RAM, or by a scheduler"
        )
        diagnosis = replace(of_cause(CANCELLED, "likely"), headline=headline, trigger="text")
        summary = "Its log ends without a failure."
    elif echoes:
        log = min(echoes, key=_time_of_failure)
        diagnosis = log.diagnosis or of_cause(CANCELLED, "likely")
        summary = "None of these logs holds the first failure."
    else:
        return None
    if others := [echo.name for echo in echoes if echo is not log]:
        summary += f" The errors of {names(others)} only follow from that."
    if later := [log.name for log in failed[1:]]:
        summary += f" {names(later)} also failed, no earlier."
    return log, replace(diagnosis, evidence=(Evidence(summary, "Worker"), *diagnosis.evidence))


def _only_echoes(log: Log) -> bool:
    """A worker that reports its own error to the others also logs their aborts, so its exception decides."""
    root = log.report.root
    if root and root.kind == "error":
        own = Log(log.name, root.text).report
        return root.is_cancellation or own.has(*RELAYS)
    return log.report.has(*RELAYS) or (log.diagnosis is not None and log.diagnosis.cause == CANCELLED.id)


def _failed(log: Log) -> bool:
    return bool(log.report.errors) or any(suspect.score and not suspect.sign.at_startup for suspect in log.suspects)


def _own_diagnosis(log: Log) -> Diagnosis:
    if log.diagnosis and log.diagnosis.cause != CANCELLED.id:
        return log.diagnosis
    root = log.report.root
    message = shorten(root.message, 300) if root else ""
    headline = f"`{log.name}` raised {log.report.error_type}, which is not an error of TensorFlow, Keras or the GPU"
    return Diagnosis("unknown", headline, "unknown", "text", error_type=log.report.error_type, root_message=message)


def _time_of_failure(log: Log) -> float:
    """The last time stamp up to the first line that quotes the root error."""
    root = log.report.root
    at = log.text.find(root.message.partition("\n")[0][:80]) if root else -1
    stamps = _TIME.findall(log.text[: at if at >= 0 else None])
    if not stamps:
        return float("inf")
    date, seconds = stamps[-1]
    try:
        return float(seconds) if seconds else datetime.fromisoformat(date).timestamp()
    except (ValueError, OverflowError, OSError):
        return float("inf")
