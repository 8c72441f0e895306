"""A bug report to paste in public. It uses only fields that cannot hold the user's names, code or data."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from gpudoctor.core import card_rows
from gpudoctor.core.diagnosis import Diagnosis, Outline
from gpudoctor.core.machine import Machine
from gpudoctor.core.printable import one_line

_LEFT_OUT = "_Written by gpudoctor. It leaves out names, code, data and the error's own text, which may quote them._\n"


def report_markdown(diagnosis: Diagnosis | None, machine: Machine, versions: Mapping[str, str]) -> str:
    sections = {
        "Diagnosis": _bullets(_diagnosis_lines(diagnosis)) if diagnosis else "",
        "Root error": _bullets(_error_lines(diagnosis.outline)) if diagnosis else "",
        "Versions": _bullets(f"{name}: {version}" for name, version in versions.items()),
        "Machine": _bullets(_machine_lines(_without_process_names(machine))),
    }
    parts = [f"### {title}\n\n{body}" for title, body in sections.items() if body]
    return "\n\n".join([*parts, _LEFT_OUT])


def _diagnosis_lines(diagnosis: Diagnosis) -> Iterator[str]:
    yield f"Cause: `{diagnosis.cause}` ({diagnosis.confidence}). {diagnosis.explanation}".strip()
    yield f"Trigger: {diagnosis.trigger}"
    for candidate in diagnosis.candidates:
        yield f"Could be `{candidate.cause}`: {candidate.summary}"
    for number, fix in enumerate(diagnosis.fixes, 1):
        yield f"{card_rows.fix_label(number, fix)}: {fix.grade}{'' if fix.code else ', needs a restart'}"


def _error_lines(outline: Outline) -> list[str]:
    fields = {"Type": outline.error_type, "Message": outline.wording, "Op": outline.op, "Device": outline.device}
    lines = [f"{label}: `{value}`" for label, value in fields.items() if value]
    return lines + [f"Raised through `{place}`" for place in outline.raised_in]


def _without_process_names(machine: Machine) -> Machine:
    """Other processes may be other people's notebooks."""
    gpus = (
        replace(gpu, processes=tuple(replace(each, name=None, notebook=None) for each in gpu.processes or ()))
        for gpu in machine.gpus
    )
    return replace(machine, gpus=tuple(gpus))


def _machine_lines(machine: Machine) -> Iterator[str]:
    for item in card_rows.machine_items(machine):
        yield from [item] if isinstance(item, str) else [f"{item.name}: {item.summary}", *item.notes]


def _bullets(lines: Iterable[str]) -> str:
    return "\n".join(f"- {_inline(line)}" for line in lines)


def _inline(sentence: str) -> str:
    """Keep the code spans, and escape all that Markdown, HTML or a tracker would act on between them."""
    return re.sub(
        r"((?<!`)`[^`]+`(?!`)|(?<=[^\W_])_(?=[^\W_]))|[\\`*_\[\]<>&|~$#@]",  # the _ of x86_64 is inert
        lambda found: found[1] or f"\\{found[0]}",
        one_line(sentence),
    )
