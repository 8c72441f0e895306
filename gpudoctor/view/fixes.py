"""A fix, and the receipt for one that has been applied, as HTML."""

from __future__ import annotations

from collections.abc import Sequence

from gpudoctor.core import card_rows
from gpudoctor.core.diagnosis import Edit, Fix, Receipt
from gpudoctor.core.diff import diff_of
from gpudoctor.view.highlight import code_block, diff_block
from gpudoctor.view.markup import SECTION, aside, buttons, frame, sentence

_GRADE_MEANINGS = {
    "exact": "The only repair that keeps the meaning",
    "likely": "The usual repair for this fault",
    "guess": "Only you can tell whether this is what you meant, so no button runs it",
}
_CHECK_MEANINGS = {
    "no": "",
    "static": ". With these edits the data, the model and the loss fit each other. Nothing was run",
    "tried": ". A trial ran to the end",
}


def fix_html(number: int, fix: Fix, can_edit: bool, is_open: bool) -> str:
    """`can_edit` says whether a button can reach the notebook's cells."""
    grade = _grade(fix) if fix.kind == "repair" else ""
    cautions = (f'<div class="gd-caution">{sentence(card_rows.full_sentence(each))}</div>' for each in fix.consequences)
    code = code_block(fix.code) if fix.code else ""
    parts = [
        f"<summary><b>{card_rows.fix_label(number, fix)}</b>&ensp;{sentence(fix.title)}{grade}</summary>",
        *map(_edit, fix.edits),
        f'<div class="gd-note">{sentence(fix.runs)}</div>' if fix.runs else "",
        *cautions,
        "" if fix.edits else code,
        buttons(_actions(fix, can_edit), not can_edit, code=fix.code, fix=fix.id, edits=_payload(fix.edits)),
        f'<details class="gd-raw"><summary>The code that runs</summary>{code}</details>' if fix.edits and code else "",
    ]
    return f"<details {SECTION}{' open' * is_open}>{''.join(parts)}</details>"


def _grade(fix: Fix) -> str:
    meaning = _GRADE_MEANINGS[fix.grade] + _CHECK_MEANINGS[fix.checked]
    return f' <small class="gd-grade" title="{meaning}">{card_rows.standing(fix)}</small>'


def _actions(fix: Fix, can_edit: bool) -> dict[str, str]:
    actions = {}
    if can_edit and fix.grade != "guess":
        if fix.id and fix.kind == "repair":
            actions["apply"] = "Apply and run"
        elif fix.edits:
            actions["edit"] = "Apply"
        elif fix.code:
            actions["run"] = "Insert and run"
    return {**actions, "insert": "Insert cell", "copy": "Copy"} if fix.code else actions


def _edit(edit: Edit) -> str:
    copy = buttons({"show": "Show", "copy": "Copy the corrected cell"}, code=edit.new, edits=_payload([edit]))
    return f'<div class="gd-edit"><b>{card_rows.cell_label(edit)}</b>{copy}</div>{diff_block(diff_of(edit, context=1))}'


def receipt_html(receipt: Receipt, can_edit: bool) -> str:
    """The page edits the cells when this appears, if its own button has asked for the fix."""
    fix, is_applied = receipt.fix, receipt.state == "applied"
    actions = {"undo": "Undo"} if is_applied and can_edit else {}
    if can_edit and fix.edits:
        actions |= {"edit": "Edit the cells"} if is_applied else {"restore": "Restore the cells"}
    to_copy = fix.edits if is_applied and not can_edit else ()
    parts = [
        f"<div>{sentence(card_rows.receipt_line(receipt))}</div>",
        *(f'<div class="gd-caution">{sentence(note)}</div>' for note in receipt.notes),
        aside("To keep this fix, paste each corrected cell over the old one.") if to_copy else "",
        *map(_edit, to_copy),
        buttons(actions, fix=fix.id, edits=_payload(fix.edits), state=receipt.state) if can_edit else "",
    ]
    return frame("".join(parts), "ok" if is_applied else "unknown", kind="gd-panel gd-receipt")


def _payload(edits: Sequence[Edit]) -> list[dict[str, object]]:
    return [{"old": edit.old, "new": edit.new, "number": edit.cell, "id": edit.cell_id} for edit in edits]
