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
        printed = "".join("".join(tensor["text"]) for tensor in outputs if tensor["output_type"] == "stream")
        errors = [_error_text(tensor) for tensor in outputs if tensor["output_type"] == "error"]
        number = cell.get("execution_count")
        name = f"cell [{number}]" if number else f"cell number {position}"
        if errors:
            yield name, Log.of_text("\n".join([logged, printed, *errors])).diagnosis
        log = Log.of_text(printed)
        if not errors and log.report.errors and log.diagnosis:  # a `!python` command, which fails no cell
            yield name, log.diagnosis
        at_startup = (
            suspect.match.passage.text for suspect in log.suspects if suspect.sign.at_startup and suspect.score
        )
        logged += "".join(f"W earlier.cc:0] {text}\n" for text in at_startup if text not in logged)


def _error_text(output: dict[str, Any]) -> str:
    text = "\n".join(output.get("traceback", []))
    return (
        text if output["evalue"][:40].partition("\n")[0] in text else f"{text}\n{output['ename']}: {output['evalue']}"
    )
