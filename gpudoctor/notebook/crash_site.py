"""Where in the user's code a kernel was when it died."""

from __future__ import annotations

import os
import re
from dataclasses import replace

from gpudoctor.core.diagnosis import Evidence, Location
from gpudoctor.core.wording import shorten
from gpudoctor.parse.frames import Frame
from gpudoctor.source.cell import Cell
from gpudoctor.source.history import location_of

_FRAME = re.compile(r'^  File "(.+)", line (\d+) in (.+)', re.M)


def stack_in(trace: str) -> list[Frame]:
    """The thread that ran the cell, outermost frame first. The fault itself is often on one of TensorFlow's."""
    threads = (_FRAME.findall(thread)[::-1] for thread in trace.split("\n\n"))
    stacks = ([Frame(file, int(line), function) for file, line, function in thread] for thread in threads)
    return next((stack for stack in stacks if any(map(_is_a_cells_body, stack))), [])


def _location(cell: Cell, line: int) -> Location:
    """A cell during which its kernel died never gets its number."""
    written = [text.strip() for text in cell.lines if text.strip()]
    opening = written[:2] if cell.raw.lstrip().startswith("%%") else written[:1]  # many cells start with `%%time`
    return replace(location_of(cell, line), cell_starts=shorten(" ".join(opening), 40))


def whereabouts(cell: Cell, stack: list[Frame]) -> tuple[Location, list[Evidence]]:
    """The innermost line of the cell, and the user's function beyond it if there is one."""
    frames = stack[next((at for at, frame in enumerate(stack) if _is_a_cells_body(frame)), len(stack)) :]
    line, beyond = 1, None
    for frame in frames:
        if frame.file == frames[0].file:
            line, beyond = frame.line, None
        elif cell.magic_header_lines and _is_a_cells_body(frame):  # under `%%time`
            line, beyond = frame.line + cell.magic_header_lines, None
        elif frame.is_users and not frame.function.startswith("<"):
            beyond = frame
    if not frames:
        return _location(cell, 1), [Evidence("The cell ended too soon to note which line was running.", "Kernel")]
    if beyond is None:
        return _location(cell, line), []
    place = "an earlier cell" if beyond.in_a_cell else f"`{os.path.basename(beyond.file)}`"
    return _location(cell, line), [Evidence(f"`{beyond.function}`, at line {beyond.line} of {place}.", "Inside")]


def _is_a_cells_body(frame: Frame) -> bool:
    return frame.in_a_cell and frame.function.startswith(("<module>", "<cell line"))
