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
    """The worker that failed first, and its diagnosis. None if no worker failed."""
    echoes = [log for log in logs if _only_echoes(log)]
    others = [log for log in logs if log not in echoes]
    failed = sorted(filter(_failed, others), key=_time_of_failure)
    if failed:
        first = failed[0]
        diagnosis = _own_diagnosis(first)
        summary = f"`{first.name}` failed first."
    elif echoes and len(others) == 1:
        first = others[0]
        diagnosis = _killed(first)
        summary = "Its log ends without a failure."
    elif echoes:
        first = min(echoes, key=_time_of_failure)
        diagnosis = first.diagnosis or of_cause(CANCELLED, "likely")
        summary = "None of these logs holds the first failure."
    else:
        return None
    summary += _about_the_rest([echo for echo in echoes if echo is not first], failed[1:])
    return first, replace(diagnosis, evidence=(Evidence(summary, "Worker"), *diagnosis.evidence))


def _killed(log: Log) -> Diagnosis:
    headline = f"`{log.name}` stopped without an error, so it was probably killed: for want of RAM, or by a scheduler"
    return replace(of_cause(CANCELLED, "likely"), headline=headline, trigger="text")


def _about_the_rest(echoes: list[Log], failed_later: list[Log]) -> str:
    text = ""
    if echoes:
        text += f" The errors of {names(log.name for log in echoes)} only follow from that."
    if failed_later:
        text += f" {names(log.name for log in failed_later)} also failed, no earlier."
    return text


def _only_echoes(log: Log) -> bool:
    """Whether the worker only reports another's failure.

    One that reports its own error to the others also logs their aborts, so its exception decides.
    """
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
