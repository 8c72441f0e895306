"""Find a message by a template that reads like the message itself.

Case, quotes, line breaks and spaces around punctuation do not matter. In a template:

    {name}         a word: anything up to the next space
    {name:int}     a whole number
    {name:shape}   dimensions in brackets, such as [32,?] or (None, 10)
    {name:text}    any text
    {a|b c|}       one of these wordings; {name=a|b} also captures it
    …              any text, not captured

Every field is bounded, and a template is only tried next to its longest run of plain words, so no text makes
matching slow.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property

Shape = tuple[int | None, ...]

_LONGEST_FIELD = 300
_REACH = 1000  # how far a match may extend on either side of its anchor
_MOST_TRIES = 12
_FIELD = re.compile(r"(\{[^{}]*\}|…)")
_PLAIN_WORDS = re.compile(r"\w+(?: \w+)*")
_KINDS = {
    "": rf"\S{{1,{_LONGEST_FIELD}}}?",
    "int": r"(?<!\d)-?\d{1,30}(?!\d)",
    "shape": r"(?:(?:TensorShape|torch\.Size)\()?"
    r"[\[(](?:[\d?, L-]|None|<=|dynamic_dimension){0,120}[\])](?:(?<=\])\))??",
    "text": rf".{{0,{_LONGEST_FIELD}}}?",
}
_DTYPE = re.compile(r"(?:u?int|b?float|complex)(?:8|16|32|64|128)?|bool|string|half|double")
_NO_QUOTES = str.maketrans(dict.fromkeys("'\"`"))


def normalise(text: str) -> str:
    return " ".join(text.translate(_NO_QUOTES).split())


def parse_shape(text: str) -> Shape:
    return tuple(int(size) if size.isdigit() else None for size in re.findall(r"-?\d+|None|\?|dynamic_dimension", text))


@dataclass(frozen=True)
class Found:
    """Where a template matched, and its fields."""

    start: int
    text: str
    fields: dict[str, str]

    def __getitem__(self, name: str) -> str:
        return self.fields[name]

    def __contains__(self, name: str) -> bool:
        return name in self.fields

    def number(self, name: str) -> int:
        return int(self.fields[name])

    def shape(self, name: str) -> Shape:
        return parse_shape(self.fields[name])


class Phrase:
    def __init__(self, template: str) -> None:
        self._parts = _FIELD.split(normalise(template))  # plain text and fields by turns
        self.anchors = _anchors(self._parts)

    def find_in(self, text: str, lowered: str) -> Iterator[Found]:
        """The matches in normalised text, of which `lowered` is the lower-case copy."""
        position = 0
        for _ in range(_MOST_TRIES):
            anchor_at = min(
                (at for anchor in self.anchors if (at := lowered.find(anchor, position)) >= 0), default=None
            )
            if anchor_at is None:
                return
            end = anchor_at + _REACH
            match = self._pattern.search(text, max(position, anchor_at - _REACH), end + _REACH)
            position = match.end() if match else end
            if match:
                fields = {name: self._tidy(name, value) for name, value in match.groupdict().items()}
                yield Found(match.start(), match[0], fields)

    def outline(self, found: Found) -> str:
        """The template's own words, with the shapes and dtypes that were found and nothing else of the text."""
        parts = [_outlined(part, found) if index % 2 else part for index, part in enumerate(self._parts)]
        return "".join(parts).strip()

    def _tidy(self, name: str, value: str) -> str:
        if f"{{{name}:shape}}" in self._parts:
            return str(parse_shape(value))
        is_the_last_word = f"{{{name}}}" in self._parts[-2:]  # it takes the sentence's punctuation with it
        return value.strip().rstrip(".,:;") if is_the_last_word else value.strip()

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        parts = self._parts
        pieces = [_field(part) if index % 2 else _literal(part) for index, part in enumerate(parts)]
        if len(parts) > 1 and not parts[-1] and pieces[-2].endswith("}?)"):
            pieces[-2] = pieces[-2][:-2] + ")"  # nothing follows the last field, so it takes all it can
        opening = r"(?<!\S)" if not parts[0] and re.fullmatch(r"\{\w+\}", parts[1]) else ""
        if parts[0][:1].isalnum():
            opening = "(?<![a-z])"
        return re.compile(opening + "".join(pieces), re.IGNORECASE)


phrase = cache(Phrase)


def _anchors(parts: list[str]) -> list[str]:
    """Runs of plain words, of which every match holds one: the longest in the text, or one for each of a choice."""
    options = [[_longest_run("|".join(parts[::2]))]]
    for field in parts[1::2]:
        if "|" in field:
            wordings = field[1:-1].split("|")
            options.append([_longest_run(wording.partition("=")[2] or wording) for wording in wordings])
    return max(options, key=lambda anchors: min(map(len, anchors)))


def _outlined(field: str, found: Found) -> str:
    """What the field matched, if that cannot be the user's own, and else "…"."""
    if "|" in field:
        wordings = re.sub(r"^\w+=", "", field[1:-1]).split("|")
        seen = [wording for wording in wordings if re.search(_literal(wording), found.text, re.IGNORECASE)]
        return max(seen, key=len, default="…")
    name, _, kind = field[1:-1].partition(":")
    value = found.fields.get(name, "")
    return value if kind == "shape" or _DTYPE.fullmatch(value) else "…"


def _longest_run(text: str) -> str:
    runs: list[str] = _PLAIN_WORDS.findall(text)
    return max(runs, key=len, default="").lower()


def _literal(text: str) -> str:
    """The pattern for plain text, with or without spaces around its punctuation."""
    tokens = re.findall(r"\w+(?: \w+)*|[^\w ]", text)
    pattern = " ?".join(map(re.escape, tokens))
    before = " ?" if text and not text[0].isalnum() else ""
    after = " ?" if tokens and not text[-1].isalnum() else ""
    return before + pattern + after


def _field(field: str) -> str:
    if field == "…":
        return _KINDS["text"]
    if "|" in field:
        named = re.fullmatch(r"(?:(\w+)=)?(.*)", field[1:-1])
        assert named is not None
        wordings = "|".join(_literal(wording) for wording in named[2].split("|"))
        return f"(?P<{named[1]}>{wordings})" if named[1] else f"(?:{wordings})"
    name, _, kind = field[1:-1].partition(":")
    return f"{' ?' if kind == 'shape' else ''}(?P<{name}>{_KINDS[kind]})"
