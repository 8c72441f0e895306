"""Python source as HTML, in the editor's colours."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import Any

from gpudoctor.core.printable import printable
from gpudoctor.view.markup import escape

_LONGEST_HIGHLIGHTED = 20_000
# Not <mark>: once sanitised, its text is black in a dark theme too.
_CHANGED = '<span class="gd-changed" title="Changed" style="background-color:rgba(61,156,80,0.16)">'


def code_block(code: str, changed_lines: Collection[int] = ()) -> str:
    lines = [""]
    for style, text in _tokens(printable(code).rstrip()):
        for number, piece in enumerate(text.split("\n")):
            if number:
                lines.append("")
            lines[-1] += f'<span class="gd-{style}">{escape(piece)}</span>' if style and piece else escape(piece)
    body = "".join(
        f"{_CHANGED if number in changed_lines else '<span>'}{line}\n</span>" for number, line in enumerate(lines, 1)
    )
    return f'<pre class="gd-code" tabindex="0" style="margin:6px 0 8px">{body}</pre>'


def _tokens(code: str) -> Iterator[tuple[str, str]]:
    from pygments.lexers.python import PythonLexer
    from pygments.token import Comment, Keyword, Name, Number, Operator, String

    if len(code) > _LONGEST_HIGHLIGHTED:
        yield "", code
        return
    styles: dict[Any, str] = {
        Comment: "comment",
        Keyword: "keyword",
        Operator.Word: "keyword",
        String: "string",
        Number: "number",
        Name.Builtin: "builtin",
        Name.Function: "def",
        Name.Class: "def",
    }
    for _, token, text in PythonLexer().get_tokens_unprocessed(code):
        yield next((style for kind, style in styles.items() if token in kind), ""), text
