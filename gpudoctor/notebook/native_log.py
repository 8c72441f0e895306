"""Which lines of the native log may bear on a failure."""

from __future__ import annotations

from collections.abc import Iterator

from gpudoctor.causes.cause import HUNCH, LIKELY
from gpudoctor.causes.weigh import Suspect, rank
from gpudoctor.parse import parse
from gpudoctor.parse.passages import split_passages

# Faults of the machine, which last. Any other logged fault ended with the cell that logged it.
LASTING = ("cuda.", "memory.gpu-unavailable")


def without_python_errors(log: str) -> str:
    """Child processes and callbacks print tracebacks to fd 2 too, and those are not this failure's."""
    return "\n".join(_native_lines(log))


def decisive_lines(earlier_log: str, suspects: list[Suspect]) -> list[str]:
    """Earlier cells' lines that show a lasting fault, if the failure by itself already points to one."""
    if suspects and suspects[0].score > LIKELY:  # it states its own cause, so a line can only add detail
        wanted: tuple[str, ...] = tuple(suspect.cause.id for suspect in suspects[:1] if _lasts(suspect))
    elif any(suspect.score > HUNCH and _lasts(suspect) for suspect in suspects):
        wanted = LASTING
    else:
        wanted = tuple(suspect.cause.id for suspect in suspects if _lasts(suspect))
    lines = _native_lines(earlier_log) if wanted else ()
    return [
        line
        for line in lines
        if any(suspect.score and suspect.cause.id.startswith(wanted) for suspect in rank(parse(line)))
    ]


def _lasts(suspect: Suspect) -> bool:
    return suspect.cause.id.startswith(LASTING)


def _native_lines(log: str) -> Iterator[str]:
    in_traceback = False
    for line in log.splitlines():
        in_traceback = line.startswith(("Traceback (most", '  File "')) or (in_traceback and line[:1].isspace())
        if not in_traceback and not any(passage.kind == "error" for passage in split_passages([line])):
            yield line
