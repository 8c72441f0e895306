"""Python source as HTML, in the editor's colours."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from gpudoctor.core.printable import printable
from gpudoctor.view.markup import escape

_LONGEST_HIGHLIGHTED = 20_000
# Not <ins> and <del>: once sanitised, their colours do not suit a dark theme.
_MARKED = {
    "+": '<span class="gd-added" style="background-color:rgba(61,156,80,0.16)">',
    "-": '<span class="gd-removed" style="background-color:rgba(229,72,77,0.14)">',
}


def code_block(code: str) -> str:
    return _block(f"<span>{line}\n</span>" for line in _highlighted(code.rstrip()))


def diff_block(lines: Sequence[tuple[str, str]]) -> str:
    """`lines` are as `diff_of` gives them. Each is coloured by itself, as the two sides do not make one program."""
    return _block(f"{_MARKED.get(mark, '<span>')}{mark} {''.join(_highlighted(line))}\n</span>" for mark, line in lines)


def _block(lines: Iterable[str]) -> str:
    return f'<pre class="gd-code" tabindex="0" style="margin:6px 0 8px">{"".join(lines)}</pre>'


def _highlighted(code: str) -> list[str]:
    lines = [""]
    for style, text in _tokens(printable(code)):
        for number, piece in enumerate(text.split("\n")):
            if number:
                lines.append("")
            lines[-1] += f'<span class="gd-{style}">{escape(piece)}</span>' if style and piece else escape(piece)
    return lines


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
