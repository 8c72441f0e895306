"""`gpudoctor explain`: read the files, diagnose each, and say what was found."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

from gpudoctor.core.card_text import card_text, terminal_width
from gpudoctor.core.diagnosis import Diagnosis, as_data
from gpudoctor.saved.job import explain_log, first_failure, is_one_job
from gpudoctor.saved.log import Log
from gpudoctor.saved.notebook import failed_cells
from gpudoctor.saved.reading import BadInput, SavedText

EXPLAINED, NOTHING_FOUND, BAD_INPUT, UNKNOWN = 0, 1, 2, 3
_LARGEST_NOTEBOOK = 500 << 20


@dataclass(frozen=True)
class Outcome:
    source: str
    diagnosis: Diagnosis | None = None
    error: str | None = None


def run_explain(paths: Sequence[str], as_json: bool) -> int:
    outcomes = explain_files(paths)
    if as_json:
        print(json.dumps([as_data(outcome) for outcome in outcomes], indent=2))
    for outcome in outcomes:
        if outcome.error:
            print(f"gpudoctor: {outcome.source}: {outcome.error}", file=sys.stderr)
        elif not as_json:
            print(_text_of(outcome))
    return _exit_code(outcomes)


def _text_of(outcome: Outcome) -> str:
    if outcome.diagnosis is None:
        return f"{outcome.source}: no TensorFlow, Keras or GPU failure found"
    return f"{outcome.source}\n{card_text(outcome.diagnosis, terminal_width())}\n"


def _exit_code(outcomes: list[Outcome]) -> int:
    if any(outcome.error for outcome in outcomes):
        return BAD_INPUT
    causes = {outcome.diagnosis.cause for outcome in outcomes if outcome.diagnosis}
    if not causes:
        return NOTHING_FOUND
    return UNKNOWN if causes == {"unknown"} else EXPLAINED


def explain_files(paths: Sequence[str]) -> list[Outcome]:
    outcomes: list[Outcome] = []
    logs: list[Log] = []
    for path in paths:
        name = "standard input" if path == "-" else path
        try:
            with open(sys.stdin.fileno() if path == "-" else path, "rb", closefd=path != "-") as file:
                saved = SavedText(file)
                blocks = saved.blocks()
                first = next(blocks)
                if _is_a_notebook(path, first):
                    outcomes += _explain_notebook(name, chain([first], blocks))
                else:
                    logs.append(Log.of_blocks(name, chain([first], blocks)))
            if saved.damage:
                print(f"gpudoctor: {name}: {saved.damage}, so it was read only up to there", file=sys.stderr)
        except OSError as error:
            outcomes.append(Outcome(name, error=f"cannot be read: {error.strerror}"))
        except BadInput as error:
            outcomes.append(Outcome(name, error=str(error)))
    return outcomes + _explain_logs(logs)


def _is_a_notebook(path: str, start: str) -> bool:
    return path.lower().endswith(".ipynb") or (start.lstrip().startswith("{") and '"cells"' in start)


def _explain_logs(logs: list[Log]) -> list[Outcome]:
    """One outcome for the logs of one job, and else one for each."""
    if is_one_job(logs) and (verdict := first_failure(logs)):
        worker, diagnosis = verdict
        return [Outcome(worker.name, diagnosis)]
    return [Outcome(log.name, explain_log(log)) for log in logs]


def _explain_notebook(name: str, blocks: Iterator[str]) -> list[Outcome]:
    data = bytearray()
    for block in blocks:
        data += block.encode()
        if len(data) > _LARGEST_NOTEBOOK:
            raise BadInput(
                f"is a notebook of over {_LARGEST_NOTEBOOK >> 20} MiB. Save the failed cell's output as text"
            )
    try:
        cells = list(failed_cells(json.loads(data)))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise BadInput(f"is not a notebook in Jupyter's format 4 ({type(error).__name__}: {error})") from None
    return [Outcome(f"{name}, {cell}", diagnosis) for cell, diagnosis in cells] or [Outcome(name)]
