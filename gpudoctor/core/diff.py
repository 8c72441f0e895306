"""The lines that an edit takes out and puts in."""

from __future__ import annotations

from difflib import SequenceMatcher

from gpudoctor.core.diagnosis import Edit


def diff_of(edit: Edit, context: int = 0) -> list[tuple[str, str]]:
    """Each line with its mark: "-", "+", " " for one that stays, or "⋮" where lines are left out."""
    old, new = edit.old.split("\n"), edit.new.split("\n")
    lines: list[tuple[str, str]] = []
    for group in SequenceMatcher(None, old, new, autojunk=False).get_grouped_opcodes(context):
        lines += [("⋮", "")] if lines else []
        for kind, first, last, start, end in group:
            lines += [(" " if kind == "equal" else "-", line) for line in old[first:last]]
            lines += [("+", line) for line in new[start:end] if kind != "equal"]
    return lines
