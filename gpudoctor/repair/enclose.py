"""Put a finished fix inside a `with` block."""

from __future__ import annotations

import ast
from dataclasses import replace

from gpudoctor.core.diagnosis import Fix
from gpudoctor.source.cell import Cell


def enclose(fix: Fix | None, header: str) -> Fix | None:
    """Indent the fix under the header, from after its imports up to any block that has that header already."""
    if fix is None:
        return None
    cell = Cell(0, fix.code)
    imports = 0
    for node in cell.body:
        if not isinstance(node, ast.Import | ast.ImportFrom):
            break
        imports = node.end_lineno or 0
    lines = cell.lines
    end = next((number for number, line in enumerate(lines) if line.startswith(header)), len(lines))
    if end <= imports:
        return fix
    strings = (it for node in cell.body for it in ast.walk(node) if isinstance(it, ast.Constant | ast.JoinedStr))
    in_a_string = {number for it in strings for number in range(it.lineno, it.end_lineno or 0)}
    body = [
        f"    {lines[number]}" if lines[number] and number not in in_a_string else lines[number]
        for number in range(imports, end)
    ]
    rest = lines[end + 1 :] if lines[end : end + 1] == [header] else lines[end:]  # the two blocks become one
    shifted = end if len(rest) < len(lines) - end else len(lines)
    changed = sorted([imports + 1, *(number + (imports < number <= shifted) for number in fix.changed_lines)])
    return replace(fix, code="\n".join([*lines[:imports], header, *body, *rest]), changed_lines=tuple(changed))
