"""Write the user's texts into code, where they stay texts."""

from __future__ import annotations

import json
from collections.abc import Sequence

_LINE = 100


def literal(value: str | int | Sequence[str] | dict[str, str]) -> str:
    """Source for a string or number, or a list or dict of strings, on one line if that is short."""
    one_line = json.dumps(value, ensure_ascii=False)
    text = one_line if len(one_line) < _LINE else json.dumps(value, ensure_ascii=False, indent=4)
    return text.encode(errors="backslashreplace").decode()  # a file name need not be UTF-8
