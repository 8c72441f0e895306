"""Docker and Kaggle save what a program prints as JSON, a record for each line. Take the text back out."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator

_LONGEST_RECORD = 1 << 18
_TEXT_FIELDS = {"stream": "log", "stream_name": "data"}  # Docker's and Kaggle's, by the field that marks a record
_STRING = r'"[^"\\]*(?:\\.[^"\\]*)*"'
_FIELD = rf"\s*{_STRING}: ?(?:{_STRING}|[\w.+-]+|\{{[^{{}}]*\}})"
# Records are found one by one, so the log may be of any length, and cut off at either end.
_RECORD = re.compile(rf"(?:[\[,]\s{{0,10}})?(\{{{_FIELD}(?:,{_FIELD}){{1,15}}\s*\}})[\s,\]]*")


def unwrapped(blocks: Iterable[str]) -> Iterator[str]:
    """The same text, with what each record holds in place of the record."""
    rest = ""
    for block in blocks:
        text, position = rest + block, 0
        pieces = []
        for record in _RECORD.finditer(text) if '"stream' in text else ():
            if record.end() < len(text):  # else the commas and line breaks after it may go on in the next block
                pieces += [text[position : record.start()], _printed(record)]
                position = record.end()
        held_back = max(position, len(text) - _LONGEST_RECORD)
        yield "".join([*pieces, text[position:held_back]])
        rest = text[held_back:]
    yield _RECORD.sub(_printed, rest) if '"stream' in rest else rest


def _printed(record: re.Match[str]) -> str:
    try:
        fields = json.loads(record[1])
    except (ValueError, RecursionError):
        return record[0]
    texts = (fields.get(name) for mark, name in _TEXT_FIELDS.items() if mark in fields)
    return next((text for text in texts if isinstance(text, str)), record[0])
