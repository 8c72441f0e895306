"""The lines that an edit takes out and puts in."""

from __future__ import annotations

from difflib import SequenceMatcher

from gpudoctor.core.diagnosis import Edit


def diff_of(edit: Edit, context: int = 0) -> list[tuple[str, str]]:
    """Each line with its mark: "-", "+", " " for one that stays, or "⋮" where lines are left out."""
    old, new = edit.old.split("\n"), edit.new.split("\n")
    lines: list[tuple[str, str]] = []
    for group in SequenceMatcher(None, old, new, autojunk=False).get_grouped_opcodes(context):
        if lines:
            lines.append(("⋮", ""))
        for kind, old_start, old_end, new_start, new_end in group:
            if kind == "equal":
                lines += [(" ", line) for line in old[old_start:old_end]]
            else:
                lines += [("-", line) for line in old[old_start:old_end]]
                lines += [("+", line) for line in new[new_start:new_end]]
    return lines
