"""A bug report to paste in public. It leaves out the evidence and the user's code, as both may quote their data."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from gpudoctor.core import card_rows
from gpudoctor.core.card_text import layers_text
from gpudoctor.core.diagnosis import Diagnosis
from gpudoctor.core.machine import Machine
from gpudoctor.core.printable import one_line, printable
from gpudoctor.view.redact import redact

_LONGEST_TEXT = 4000


def report_markdown(diagnosis: Diagnosis | None, machine: Machine, versions: Mapping[str, str]) -> str:
    sections = {
        "Diagnosis": _diagnosis(diagnosis) if diagnosis else "",
        "Root error": _root_error(diagnosis) if diagnosis else "",
        "Versions": _bullets(f"{name}: {_public(version)}" for name, version in versions.items()),
        "Machine": _bullets(_machine_lines(_without_process_names(machine))),
    }
    parts = [f"### {title}\n\n{body}" for title, body in sections.items() if body]
    return "\n\n".join([*parts, "_Written by gpudoctor._\n"])


def _diagnosis(diagnosis: Diagnosis) -> str:
    lines = [
        f"Cause: `{diagnosis.cause}` ({diagnosis.confidence})",
        *(f"Root cause: {line}" for line in card_rows.origin(diagnosis)),
        *([f"Layers: {layers_text(diagnosis.layers)}"] if diagnosis.layers else []),
        *(f"Could be `{candidate.cause}`: {candidate.summary}" for candidate in diagnosis.candidates),
        *(f"{card_rows.fix_label(number, fix)}: {fix.title}" for number, fix in enumerate(diagnosis.fixes, 1)),
    ]
    return f"**{_inline(_public(diagnosis.headline)).strip()}**\n\n{_bullets(map(_public, lines))}"


def _root_error(diagnosis: Diagnosis) -> str:
    error = _public(": ".join(filter(None, [diagnosis.error_type, diagnosis.root_message])))
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", error))])
    return f"{fence}text\n{error}\n{fence}" if error else ""


def _without_process_names(machine: Machine) -> Machine:
    """Other processes may be other people's notebooks."""
    gpus = (
        replace(gpu, processes=tuple(replace(each, name=None, notebook=None) for each in gpu.processes or ()))
        for gpu in machine.gpus
    )
    return replace(machine, gpus=tuple(gpus))


def _machine_lines(machine: Machine) -> Iterator[str]:
    for item in card_rows.machine_items(machine):
        yield from (
            [_public(item)] if isinstance(item, str) else [f"{item.name}: {item.summary}", *map(_public, item.notes)]
        )


def _public(text: str) -> str:
    # Only the start is kept: the tail of a cut text could be the middle of an array or a secret.
    return redact(printable(text[:_LONGEST_TEXT])) + " … [cut]" * (len(text) > _LONGEST_TEXT)


def _bullets(lines: Iterable[str]) -> str:
    return "\n".join(f"- {_inline(line)}" for line in lines)


def _inline(sentence: str) -> str:
    """Keep the code spans, and escape all that Markdown, HTML or a tracker would act on between them."""
    return re.sub(
        r"((?<!`)`[^`]+`(?!`)|(?<=[^\W_])_(?=[^\W_]))|[\\`*_\[\]<>&|~$#@]",  # the _ of x86_64 is inert
        lambda found: found[1] or f"\\{found[0]}",
        one_line(sentence),
    )
