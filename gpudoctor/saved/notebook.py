"""The failed cells of a saved notebook."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from gpudoctor.core.diagnosis import Diagnosis
from gpudoctor.saved.log import Log


def failed_cells(notebook: dict[str, Any]) -> Iterator[tuple[str, Diagnosis | None]]:
    """Each failed cell's name and diagnosis. What earlier cells logged counts too, as it does in a kernel."""
    logged = ""
    for position, cell in enumerate(notebook["cells"], 1):
        outputs = cell.get("outputs", [])
        printed = _printed(outputs)
        errors = [_error_text(output) for output in outputs if output["output_type"] == "error"]
        number = cell.get("execution_count")
        name = f"cell [{number}]" if number else f"cell number {position}"
        if errors:
            yield name, Log.of_text("\n".join([logged, printed, *errors])).diagnosis
        log = Log.of_text(printed)
        if not errors and log.report.errors and log.diagnosis:  # a `!python` command, which fails no cell
            yield name, log.diagnosis
        # Written as native log lines, so that they are weighed as such.
        logged += "".join(f"W earlier.cc:0] {text}\n" for text in _startup_faults(log) if text not in logged)


def _printed(outputs: list[dict[str, Any]]) -> str:
    return "".join("".join(output["text"]) for output in outputs if output["output_type"] == "stream")


def _startup_faults(log: Log) -> list[str]:
    return [suspect.match.passage.text for suspect in log.suspects if suspect.sign.at_startup and suspect.score]


def _error_text(output: dict[str, Any]) -> str:
    """The traceback, with the message after it if the front end has left that out."""
    text = "\n".join(output.get("traceback", []))
    has_the_message = output["evalue"][:40].partition("\n")[0] in text
    return text if has_the_message else f"{text}\n{output['ename']}: {output['evalue']}"
