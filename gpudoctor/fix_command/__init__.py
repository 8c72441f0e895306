"""`gpudoctor fix`: run a notebook, repair it on the way, and write the result to a new file."""

from __future__ import annotations

import difflib
import json
import os
import sys
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

from gpudoctor.core.printable import one_line, printable
from gpudoctor.core.wording import count
from gpudoctor.fix_command.walk import Outcome, Walk

RAN_TO_THE_END, STUCK, BAD_INPUT, INTERRUPTED = 0, 1, 2, 130


class _BadInput(Exception):
    """Nothing has run."""


def run_fix(source: Path, output: Path, as_json: bool) -> int:
    try:
        notebook = _read(source)
        _check_output(output)
    except _BadInput as reason:
        print(f"gpudoctor: {one_line(str(reason))}", file=sys.stderr)
        return BAD_INPUT
    before = [cell.source for cell in notebook.cells]
    outcome = Walk(notebook, source.absolute().parent).run()
    edits = [
        {"cell": number, "cell_id": cell.get("id"), "old": old, "new": cell.source}
        for number, (old, cell) in enumerate(zip(before, notebook.cells, strict=True), 1)
        if old != cell.source
    ]
    if as_json:
        print(json.dumps({**asdict(outcome), "edits": edits}, indent=2))
    else:
        print("\n".join(_lines(outcome, edits)))
    try:
        _write(notebook, output)
    except OSError as error:
        print(f"gpudoctor: cannot write {output}: {error.strerror}", file=sys.stderr)
        return BAD_INPUT
    if outcome.was_interrupted:
        return INTERRUPTED
    return STUCK if outcome.stuck else RAN_TO_THE_END


def _read(source: Path) -> Any:
    try:
        import ipykernel  # noqa: F401
        import nbclient  # noqa: F401
        import nbformat
    except ImportError as error:
        raise _BadInput(f"`fix` needs {error.name}: pip install 'gpudoctor[fix]'") from None
    try:
        notebook = nbformat.reads(source.read_text(encoding="utf-8-sig"), as_version=4)
        language = notebook.metadata.get("kernelspec", {}).get("language", "python").lower()
        is_whole = all(cell.cell_type and isinstance(cell.source, str) for cell in notebook.cells)
    except OSError as error:
        raise _BadInput(f"cannot read {source}: {error.strerror}") from None
    except Exception:  # nbformat raises many kinds
        is_whole = False
    if not is_whole:
        raise _BadInput(f"{source} is not a Jupyter notebook")
    if not language.startswith("python"):
        raise _BadInput(f"{source} is a notebook for {language}, not Python")
    return notebook


def _check_output(output: Path) -> None:
    if os.path.lexists(output):
        raise _BadInput(f"{output} exists, and is not written over")
    if not output.parent.is_dir() or not os.access(output.parent, os.W_OK):
        raise _BadInput(f"cannot write to the folder {output.parent}")


def _write(notebook: Any, output: Path) -> None:
    """Write the notebook without its outputs, which would be those of the code before it was edited."""
    import nbformat

    for cell in (cell for cell in notebook.cells if cell.cell_type == "code"):
        cell.update(outputs=[], execution_count=None)
    text = nbformat.v4.writes(notebook)
    with output.open("x", encoding="utf-8") as file:
        file.write(text + "\n")


def _lines(outcome: Outcome, edits: list[dict[str, Any]]) -> Iterator[str]:
    for edit in edits:
        name = f"cell {edit['cell']}"
        diff = difflib.unified_diff(edit["old"].split("\n"), edit["new"].split("\n"), name, name, n=1, lineterm="")
        yield from (*map(printable, diff), "")
    for fix in outcome.fixes:
        yield one_line(f"Cell {fix.cell}: {fix.headline}")
        yield one_line(f"  {fix.title}  [{fix.grade}]")
        yield from (one_line(f"  ! {consequence}") for consequence in fix.consequences)
    for trouble in [*outcome.warnings, *filter(None, [outcome.stuck])]:
        yield f"\nCell {trouble.cell}: {one_line(trouble.reason)}"
        if trouble.card:
            yield trouble.card
    fixes = count(len(outcome.fixes), "fix", "fixes")
    if outcome.stuck:
        yield f"\nStopped at cell {outcome.stuck.cell} after {fixes}."
    else:
        yield f"\nRan to the end with {fixes}."
