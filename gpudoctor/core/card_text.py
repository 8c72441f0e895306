"""Cards as plain text."""

from __future__ import annotations

import re
import shutil
from collections.abc import Iterable, Iterator

from gpudoctor.core import card_rows
from gpudoctor.core.checkup import Checkup
from gpudoctor.core.diagnosis import Breakdown, Candidate, Diagnosis, Edit, Fix, LayerStep, Location, Receipt
from gpudoctor.core.diff import diff_of
from gpudoctor.core.machine import Machine
from gpudoctor.core.printable import one_line, printable

_BAR_LENGTH = 10
_LABEL_WIDTH = 12
_BULLET = "- "
# A word keeps with it what must not be split over lines: a name in backticks, a shape, a number's unit.
_WORD = re.compile(r" *(?:(?:node |op )?`[^`]{1,200}`|[(\[][\dNone?, ]{1,80}[)\]]|\d (?:[KMGT]iB|bytes|°C)|[^ ])+")


def card_text(diagnosis: Diagnosis, width: int | None = None) -> str:
    """The card without the raw error. Sentences are wrapped only when a `width` is given; code never is."""
    lines = _hang("", [card_rows.preface(diagnosis)], width)
    lines += _hang(f"{card_rows.mark(diagnosis)} ", [f"{diagnosis.headline}  [{diagnosis.confidence}]"], width)
    lines += _hang("  ", [diagnosis.explanation], width)
    lines += _rows(card_rows.diagnosis_rows(diagnosis), width)
    lines += _fixes(diagnosis.fixes, width)
    if diagnosis.remedies:
        lines += ["", *_rows({"Advice": [f"{_BULLET}{remedy}" for remedy in diagnosis.remedies]}, width)]
    if diagnosis.details:
        lines += _rows({"Details": [f"`print(gpudoctor.last().details)` gives {card_rows.DETAILS}"]}, width)
    return "\n".join(lines)


def checkup_text(checkup: Checkup, width: int | None = None) -> str:
    lines = _hang(f"{card_rows.LINK_MARKS[card_rows.checkup_status(checkup)]} ", [checkup.headline], width)
    name_width = max((len(link.name) for link in checkup.links), default=0)
    for link in card_rows.links(checkup):
        label = f"  {card_rows.LINK_MARKS[link.status]} {one_line(link.name):{name_width}}  "
        remedies = [_BULLET + remedy for remedy in link.remedies]
        lines += _hang(label, [card_rows.link_summary(link), *link.notes, *remedies], width)
    lines += ["", *_rows(card_rows.machine_rows(checkup.machine, checkup.holders), width)]
    lines += _fixes(card_rows.checkup_fixes(checkup), width)
    return "\n".join(lines).rstrip()


def terminal_width() -> int:
    return shutil.get_terminal_size((120, 24)).columns


def gauges_text(machine: Machine) -> str:
    return "\n".join(one_line(_gauge(gauge)) for gauge in card_rows.gauges(machine))


def layers_text(steps: Iterable[LayerStep]) -> str:
    return " → ".join(f"{'✖ ' * step.at_fault}`{step.name}` {step.detail}".rstrip() for step in steps)


def _item_lines(item: card_rows.Item) -> list[str]:
    if isinstance(item, str):
        return [item]
    if isinstance(item, Location):
        return [f"{item}    {item.source.strip()}".rstrip()]
    if isinstance(item, Candidate):
        summary, check = card_rows.candidate_lines(item)
        return [_BULLET + summary, f"  {check}"]
    if isinstance(item, card_rows.Gauge):
        return [_gauge(item), *(f"{'':7}{note}" for note in item.notes)]
    if isinstance(item, Breakdown):
        limit = [f"{'':{_BAR_LENGTH}}  {item.limit.name} {item.limit.reading}"] if item.limit else []
        return [*(f"{_bar(share)}  {part.name} {part.reading}" for part, share in item.shares), *limit]
    return [layers_text(item)]


def _bar(share: float) -> str:
    return ("▇" * round(share * _BAR_LENGTH)).ljust(_BAR_LENGTH, "░")


def _gauge(gauge: card_rows.Gauge) -> str:
    bar = "" if gauge.share is None else _bar(gauge.share) + "  "
    return f"{gauge.name:5}  {bar}{gauge.summary}"


def _rows(rows: card_rows.Rows, width: int | None) -> Iterator[str]:
    for label, items in rows.items():
        sentences = (line for item in items for line in _item_lines(item))
        yield from _hang(f"  {one_line(label):{_LABEL_WIDTH}} ", sentences, width)


def _fixes(fixes: Iterable[Fix], width: int | None) -> Iterator[str]:
    for number, fix in enumerate(fixes, 1):
        yield from _fix(card_rows.fix_label(number, fix), fix, width)


def _fix(label: str, fix: Fix, width: int | None) -> list[str]:
    indent = " " * (len(label) + 4)
    title = f"{fix.title}  [{card_rows.standing(fix)}]" if fix.kind == "repair" else fix.title
    code = [] if fix.edits else printable(fix.code).rstrip().split("\n")
    if fix.id:
        code = code[1:]  # without the line of the magic
    return [
        "",
        *_hang(f"  {label}  ", [title], width),
        *(line for edit in fix.edits for line in _edit(edit, indent)),
        *_hang(indent, [fix.runs], width),
        *(line for consequence in fix.consequences for line in _hang(f"{indent}! ", [consequence], width)),
        *(f"{indent}    {line}".rstrip() for line in code),
    ]


def _edit(edit: Edit, indent: str) -> Iterator[str]:
    label = card_rows.cell_label(edit)
    for number, (mark, line) in enumerate(diff_of(edit)):
        yield f"{indent}{'' if number else label:{len(label)}}  {mark} {printable(line)}".rstrip()


def receipt_text(receipt: Receipt) -> str:
    return "\n".join(map(one_line, [card_rows.receipt_line(receipt), *receipt.notes]))


def _hang(label: str, sentences: Iterable[str], width: int | None) -> list[str]:
    """The sentences in a column to the right of the label."""
    room = width and max(width - len(label), 20)
    lines = [line for sentence in sentences if sentence for line in _wrap(one_line(sentence), room)]
    return [(" " * len(label) if number else label) + line for number, line in enumerate(lines)]


def _wrap(sentence: str, room: int | None) -> list[str]:
    if not room:
        return [sentence]
    lines = [""]
    indent = " " * (len(sentence) - len(sentence.lstrip(" ").removeprefix(_BULLET)))  # to just past a bullet
    for word in _WORD.findall(sentence.rstrip()):
        if lines[-1] and len(lines[-1]) + len(word) > room:
            lines.append(indent + word.lstrip())
        else:
            lines[-1] += word
    return lines
