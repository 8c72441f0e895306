"""Text that is safe to print: it cannot move a cursor, reorder a line or break an encoder."""

from __future__ import annotations

import re

from gpudoctor.core.wording import shorten

_ANSI = r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)"
_CONTROL = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]"
_UNPRINTABLE = re.compile(f"{_ANSI}|{_CONTROL}")
_SURROGATE = re.compile(r"[\ud800-\udfff]")  # how Python holds the bytes of a file name that is not UTF-8
_LONGEST_LINE = 2000
_BREAKS = re.compile(r"[\n\t\u2028\u2029]+")


def printable(text: str) -> str:
    return _SURROGATE.sub("\ufffd", _UNPRINTABLE.sub("", text))


def one_line(text: str) -> str:
    return _BREAKS.sub(" ", printable(shorten(text, _LONGEST_LINE)))


def spelt_out(text: str) -> str:
    """For file names, where an escape code, a line break or a stray byte must show, so that the file can be found."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)
