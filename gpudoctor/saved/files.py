"""`gpudoctor explain`: read the files, diagnose each, and say what was found."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

from gpudoctor.core.card_text import card_text, terminal_width
from gpudoctor.core.diagnosis import Diagnosis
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
        records = [
            {**vars(outcome), "diagnosis": outcome.diagnosis and outcome.diagnosis.to_dict()} for outcome in outcomes
        ]
        print(json.dumps(records, indent=2))
    for outcome in outcomes:
        if outcome.error:
            print(f"gpudoctor: {outcome.source}: {outcome.error}", file=sys.stderr)
        elif not as_json and outcome.diagnosis:
            print(f"{outcome.source}\n{card_text(outcome.diagnosis, terminal_width())}\n")
        elif not as_json:
            print(f"{outcome.source}: no TensorFlow, Keras or GPU failure found")
    causes = {outcome.diagnosis.cause for outcome in outcomes if outcome.diagnosis}
    if any(outcome.error for outcome in outcomes):
        return BAD_INPUT
    return EXPLAINED if causes - {"unknown"} else UNKNOWN if causes else NOTHING_FOUND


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
                if path.lower().endswith(".ipynb") or (first.lstrip()[:1] == "{" and '"cells"' in first):
                    outcomes += _explain_notebook(name, chain([first], blocks))
                else:
                    logs.append(Log.of_blocks(name, chain([first], blocks)))
            if saved.damage:
                print(f"gpudoctor: {name}: {saved.damage}, so it was read only up to there", file=sys.stderr)
        except OSError as error:
            outcomes.append(Outcome(name, error=f"cannot be read: {error.strerror}"))
        except BadInput as error:
            outcomes.append(Outcome(name, error=str(error)))
    if is_one_job(logs) and (verdict := first_failure(logs)):
        return [*outcomes, Outcome(verdict[0].name, verdict[1])]
    return outcomes + [Outcome(log.name, explain_log(log)) for log in logs]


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
