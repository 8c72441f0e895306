"""Keep, from a log of any size, the lines that a diagnosis needs. Memory is bounded and time is linear."""

from __future__ import annotations

import re
import string
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import chain, compress, count

from gpudoctor.causes.weigh import sign_index
from gpudoctor.parse.clean import strip_colour
from gpudoctor.parse.phrase import Phrase, normalise

BLOCK_BYTES = 1 << 20
_SHORT_LOG = 300_000  # kept whole
_KEPT_BYTES = 150_000  # from the first failures, and again from the last
_LAST_LINES = 40
_LONGEST_LINE = 3000
_LONGEST_SHAPE = 300
_LINES_AFTER_ERROR, _LINES_AFTER_SIGN, _LINES_BEFORE = 250, 12, 4
_MOST_REPEATS = 3
_MOST_REMEMBERED = 100_000

# A line's shape is its words: a log repeats few shapes, whatever its numbers say.
_LETTERS = string.ascii_letters.encode()
_TO_SHAPE = bytes(byte | 0x20 if byte in _LETTERS else byte if byte == 10 else 32 for byte in range(256))
_NOT_IN_SHAPE = b"0123456789'\"`"
_ERROR_WORDS = (b"traceback", b"error", b"exception", b"failed")
_ERROR_LINE = re.compile(
    r"Traceback \(most recent|(?<![\w/])[A-Za-z.]{1,80}(?:Error|Exception)(?::|$| \(see)|Check failed"
)


def condense(blocks: Iterable[bytes]) -> tuple[str, bool]:
    """The text, and whether lines were left out."""
    blocks = iter(blocks)
    start = b""
    for block in blocks:
        start += block
        if len(start) > _SHORT_LOG:
            condenser = _Condenser()
            for lines in _whole_lines(chain([start], blocks)):
                condenser.add(lines)
            return _decode(condenser.kept()), True
    return _decode(start), False


class _Condenser:
    """Keeps the lines around the first and the latest errors and signs, and those at the end of the log."""

    def __init__(self) -> None:
        self._first: list[bytes] = []
        self._latest: deque[bytes] = deque()
        self._first_bytes = self._latest_bytes = 0
        self._ending: list[bytes] = []
        self._still_to_keep = 0  # lines at the start of the next block
        self._dull: set[bytes] = set()  # shapes that are no error or sign, or have been kept often enough
        self._repeats: Counter[bytes] = Counter()

    def add(self, block: bytes) -> None:
        lines = block.split(b"\n")
        shapes = _shape_of(block).split(b"\n")
        promising = self._sort_out(shapes)
        position, end = 0, self._still_to_keep  # the stretch of lines that is to be kept next
        for index in compress(count(), map(promising.__contains__, shapes)) if promising else ():
            shape = shapes[index]
            if shape in self._dull:
                continue
            if following := self._lines_worth_keeping(lines[index], shape, promising[shape]):
                self._keep(lines[position : min(end, index)])
                position = max(min(end, index), index - _LINES_BEFORE)
                end = max(end, index + following)
        self._keep(lines[position:end])
        self._still_to_keep = max(0, end - len(lines))
        self._ending = (self._ending if end <= 0 else []) + lines[max(end, len(lines) - _LAST_LINES) :]
        del self._ending[:-_LAST_LINES]

    def kept(self) -> bytes:
        return b"\n".join([*self._first, *self._latest, *(line[:_LONGEST_LINE] for line in self._ending)])

    def _sort_out(self, shapes: list[bytes]) -> dict[bytes, list[Phrase]]:
        """The promising shapes. The others are remembered as dull."""
        new = set(shapes) - self._dull
        promising = _promising(new)
        if len(self._dull) + len(self._repeats) > _MOST_REMEMBERED:
            self._dull, self._repeats = set(), Counter()
        self._dull.update(shape for shape in new if shape not in promising and len(shape) < _LONGEST_SHAPE)
        return promising

    def _lines_worth_keeping(self, line: bytes, shape: bytes, phrases: list[Phrase]) -> int:
        """How many lines to keep from this one on."""
        text = strip_colour(_decode(line[:_LONGEST_LINE]))
        message = normalise(text)
        is_error = bool(_ERROR_LINE.search(text))
        is_sign = not is_error and any(next(phrase.find_in(message, message.lower()), None) for phrase in phrases)
        key = shape[:_LONGEST_SHAPE]
        self._repeats[key] += 1
        # Every traceback starts with the same line, so only its errors count as repeats.
        if not (is_error or is_sign) or (self._repeats[key] >= _MOST_REPEATS and b"traceback" not in key):
            self._dull.add(key)
        if is_error:
            return _LINES_AFTER_ERROR
        return _LINES_AFTER_SIGN if is_sign else 0

    def _keep(self, lines: list[bytes]) -> None:
        for line in (line[:_LONGEST_LINE] for line in lines):
            if self._first_bytes < _KEPT_BYTES:
                self._first.append(line)
                self._first_bytes += len(line) + 1
                continue
            self._latest.append(line)
            self._latest_bytes += len(line) + 1
            while self._latest_bytes > _KEPT_BYTES:
                self._latest_bytes -= len(self._latest.popleft()) + 1


def _promising(shapes: set[bytes]) -> dict[bytes, list[Phrase]]:
    """The shapes that may be an error or a sign, with the signs' phrases to try on them."""
    text = b"\n".join(shapes) + b"\n"
    words = set(text.split())
    clues = [(max(needed, key=len), phrases) for needed, phrases in _words_of_signs() if needed <= words]
    promising: dict[bytes, list[Phrase]] = {}
    for word, phrases in [*clues, *((word, []) for word in _ERROR_WORDS)]:
        at = text.find(word)
        while at >= 0:
            start, end = text.rfind(b"\n", 0, at) + 1, text.find(b"\n", at)
            promising.setdefault(text[start:end], []).extend(phrases)
            at = text.find(word, end)
    return promising


@cache
def _words_of_signs() -> list[tuple[frozenset[bytes], list[Phrase]]]:
    """For each anchor of the signs, its words as they stand in a shape, and the phrases that have it."""
    entries = []
    for anchor, signs in sign_index().items():
        words = frozenset(_shape_of(anchor.encode()).split())
        phrases = [phrase for phrase, _, sign in signs if sign.weight]
        if words and phrases:
            entries.append((words, phrases))
    return entries


def _shape_of(text: bytes) -> bytes:
    return text.translate(_TO_SHAPE, _NOT_IN_SHAPE)


def _whole_lines(blocks: Iterable[bytes]) -> Iterator[bytes]:
    rest = b""
    for block in blocks:
        lines, _, rest = (rest + block).replace(b"\r\n", b"\n").replace(b"\r", b"\n").rpartition(b"\n")
        if len(rest) > BLOCK_BYTES:  # no line is this long, so treat it as several
            lines += b"".join(b"\n" + rest[at : at + _LONGEST_LINE] for at in range(0, len(rest), _LONGEST_LINE // 2))
            rest = b""
        yield lines
    yield rest


def _decode(data: bytes) -> str:
    return data.decode(errors="replace")
