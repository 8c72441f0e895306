"""Diagnoses, check-ups and reports as HTML."""

from __future__ import annotations

from collections.abc import Sequence

from gpudoctor.core import card_rows
from gpudoctor.core.checkup import Checkup, Link
from gpudoctor.core.diagnosis import Diagnosis, Fix
from gpudoctor.core.machine import Machine
from gpudoctor.view.fixes import fix_html
from gpudoctor.view.markup import (
    SECTION,
    as_of,
    aside,
    box,
    buttons,
    escape,
    folded,
    frame,
    item,
    mark,
    on_arrival,
    rows,
    sentence,
    style_sheet,
)

_REPORT_CAUTION = (
    "Home paths, names, tokens and data values are left out where they were recognised. Read it before you post it."
)
_BADGE_MEANINGS = {
    "confirmed": "gpudoctor looked, and saw this",
    "likely": "Judged from the error text or your source",
    "undecided": "Several causes fit the error text",
    "unknown": "No known cause fits",
    "looking…": "gpudoctor is looking at the model, the data and the machine",
}


def card_html(diagnosis: Diagnosis, *, insert: bool, looking: bool = False, element_id: str = "") -> str:
    """`insert` says whether the front end can insert a cell. A silent fault gets a compact card, its fixes folded."""
    compact = diagnosis.trigger == "silent"
    badge = "looking…" if looking else diagnosis.confidence
    parts = [
        aside(card_rows.preface(diagnosis)),
        _heading(card_rows.mark(diagnosis), diagnosis.headline, badge),
        aside(diagnosis.explanation),
        rows(card_rows.diagnosis_rows(diagnosis)),
        _fixes(diagnosis.fixes, insert=insert, open_first=not compact),
        _try_button(diagnosis) if insert and not looking else "",
        _advice(diagnosis.remedies, is_open=not (compact or diagnosis.fixes)),
        _details(diagnosis.details),
        folded("Full output" if diagnosis.trigger == "command" else "Full traceback", diagnosis.full_error),
        folded("Native log", diagnosis.native_log),
    ]
    return frame(
        "".join(parts), card_rows.tone(diagnosis), kind="gd-card" + " gd-compact" * compact, element_id=element_id
    )


def reveal_html(diagnosis: Diagnosis, element_id: str, cell_number: int) -> str:
    """Brings the card of this id into view, or else its headline, each time that it is rendered."""
    actions = '<button data-action="show">Show the card</button> <button data-action="close">Close</button>'
    body = _heading(card_rows.mark(diagnosis), diagnosis.headline) + actions
    notice = box(body, card_rows.tone(diagnosis), "gd-notice gd-compact", ' role="alert"')
    return on_arrival(
        "cells.js",
        "reveal.js",
        cardId=element_id,
        cellNumber=cell_number,
        noticeHtml=f"<div>{style_sheet()}{notice}</div>",
    )


def checkup_html(checkup: Checkup, *, insert: bool) -> str:
    tone = card_rows.checkup_status(checkup)
    parts = [
        _heading(card_rows.LINK_MARKS[tone], checkup.headline),
        f'<dl class="gd-links">{"".join(map(_link, card_rows.links(checkup)))}</dl>' if checkup.links else "",
        rows(card_rows.machine_rows(checkup.machine, checkup.holders)),
        _fixes(card_rows.checkup_fixes(checkup), insert=insert, open_first=True),
    ]
    return frame("".join(parts), tone)


def report_html(markdown: str) -> str:
    return frame(
        _heading("", "Bug report")
        + aside(_REPORT_CAUTION)
        + f'<pre tabindex="0">{escape(markdown)}</pre>'
        + buttons({"copy": "Copy"}, code=markdown),
        "unknown",
    )


def reading_html(machine: Machine, read_at: float, message: str = "") -> str:
    """The panel under a card: the gauges alone, and what its button last did."""
    gauges = rows({"Last reading": [*(card_rows.gauges(machine) or machine.notes), *filter(None, [message])]})
    return frame(f'{gauges}<small class="gd-badge">{as_of(read_at)}</small>', "unknown", kind="gd-panel gd-reading")


def transcript_html(title: str, output: str) -> str:
    return frame(item(title) + folded("Output", output), "unknown", kind="gd-panel")


def _heading(symbol: str, headline: str, badge: str = "") -> str:
    icon = f"{mark(symbol)} " if symbol else ""
    label = f' <small class="gd-badge" title="{_BADGE_MEANINGS[badge]}">{badge}</small>' if badge else ""
    return f'<div class="gd-head">{icon}<strong>{sentence(headline)}</strong>{label}</div>'


def _link(link: Link) -> str:
    remedies = (f'<div class="gd-option">{sentence(remedy)}</div>' for remedy in link.remedies)
    lines = "".join([item(card_rows.link_summary(link)), *map(aside, link.notes), *remedies])
    icon = mark(card_rows.LINK_MARKS[link.status], link.status)
    return f'<dt class="gd-{link.status}">{icon} {sentence(link.name)}</dt><dd>{lines}</dd>'


def _fixes(fixes: Sequence[Fix], *, insert: bool, open_first: bool) -> str:
    return "".join(fix_html(number, fix, insert, open_first and number == 1) for number, fix in enumerate(fixes, 1))


def _try_button(diagnosis: Diagnosis) -> str:
    """For a fault in the notebook's own code or data."""
    is_in_a_cell = diagnosis.trigger == "error" and diagnosis.failed_at and diagnosis.failed_at.cell
    if not is_in_a_cell or not diagnosis.cause.startswith(("api.", "data.", "memory.", "model.", "unknown")):
        return ""
    what = "Try runs the rest of the cell for a few steps, with each fix in turn, and changes nothing."
    return _explained(buttons({"try": "Try"}, fix="", edits=[]), what)


def _explained(button: str, what: str) -> str:
    return f'<div class="gd-offer">{button}{aside(what)}</div>'


def _details(text: str) -> str:
    if not text:
        return ""
    copy = buttons({"copy": "Copy details"}, code=text)
    return _explained(copy, f"Details has {card_rows.DETAILS}") + folded("Details", text)


def _advice(remedies: Sequence[str], *, is_open: bool) -> str:
    if not remedies:
        return ""
    steps = "".join(f"<li>{sentence(remedy)}</li>" for remedy in remedies)
    return f"<details {SECTION}{' open' * is_open}><summary><b>Advice</b></summary><ul>{steps}</ul></details>"
