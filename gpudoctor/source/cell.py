"""A cell that has run, as a syntax tree whose positions are those of the user's own text."""

from __future__ import annotations

import ast
import os
import re
import textwrap
import warnings
import zlib
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property, lru_cache
from itertools import accumulate

MAGIC = "_"  # the name that stands in the tree for a `!` or `%` line
_PYTHON_CELL_MAGIC = re.compile(r"%%(?:time|capture|prun)\b.*\n(?:[ \t]*\n)*")
_WRITEFILE = re.compile(r"%%(?:writefile|file) +([\w./-]+\.py) *\n")
_TIMED_LINE = re.compile(r"^([ \t]*)%time ", re.M)
_MAGIC_LINE = re.compile(r"([ \t]*(?:\w+(?:, *\w+)* *= *)?)[!%?]|([ \t]*)(?:\S+\?$|(?:pip|cd|ls|pwd|cat|mkdir)\b)")


@dataclass(eq=False)  # never changed, but a frozen one is slow to make by the thousand
class Cell:
    number: int
    raw: str
    transformed: str = ""  # what IPython compiled
    failed_line: int | None = None  # 0 if it failed before any of it ran
    interrupted: bool = False  # the statement at that line then counts as having run
    id: str | None = None  # the front end's, which is the same for each run of one cell
    began: float = 0.0  # as `time.time()`
    seconds: float = 0.0
    previous: Cell | None = None  # what it was before a fix edited it
    resumed_at: int = 0  # the line from which a fix went on with it, after other cells had run

    @cached_property
    def source(self) -> str:
        """The text without leading blank lines or indent, which is how IPython numbers its lines."""
        text = re.sub(r"\A(?:[ \t]*\n)+", "", self.raw.replace("\r\n", "\n"))
        return textwrap.dedent(text) if text[:1] in " \t" else text

    @cached_property
    def lines(self) -> list[str]:
        return self.source.split("\n")

    @property
    def body(self) -> list[ast.stmt]:
        return _parse(self.source)[1]

    @cached_property
    def written_file(self) -> str:
        """The Python file that a `%%writefile` cell makes."""
        header = _WRITEFILE.match(self.source) if "%%" in self.raw else None
        return header[1] if header else ""

    @property
    def module(self) -> str:
        """The name by which that file is imported. Its statements have names of their own, and not the kernel's."""
        return os.path.basename(self.written_file).removesuffix(".py")

    @property
    def file_text(self) -> str:
        return self.source.partition("\n")[2] + "\n"

    @property
    def python(self) -> str:
        """The source with its magics masked, line for line."""
        return _parse(self.source)[0]

    @property
    def file(self) -> str:
        """The name under which a fix compiles its statements."""
        return f"<ipython-input-{self.number}-fix{self.digest}>"

    @cached_property
    def digest(self) -> str:
        return f"{zlib.crc32(self.raw.encode(errors='replace')):08x}"

    @property
    def versions(self) -> list[Cell]:
        """Itself, then what it was before each fix."""
        return [self, *self.previous.versions] if self.previous else [self]

    def line_now(self, version: Cell, line: int) -> int:
        """Where a line of an earlier version stands today."""
        for kind, first, last, now, end in SequenceMatcher(None, version.lines, self.lines, False).get_opcodes():
            if first < line <= last:
                return now + line - first if kind == "equal" else max(1, min(now + line - first, end))
        return line

    def is_same_cell(self, other: Cell) -> bool:
        """Whether both are runs of one cell. Without ids, only the same text shows that."""
        return self.id == other.id if self.id and other.id else self.raw == other.raw

    @cached_property
    def magic_header_lines(self) -> int:
        """How many lines stand above the Python in a cell such as `%%time`."""
        header = _PYTHON_CELL_MAGIC.match(self.source)
        return header[0].count("\n") if header else 0

    def span(self, node: ast.expr | ast.stmt | ast.keyword) -> tuple[int, int]:
        """Where a node starts and ends in `source`."""
        assert node.end_lineno is not None and node.end_col_offset is not None
        return self._offset(node.lineno, node.col_offset), self._offset(node.end_lineno, node.end_col_offset)

    def line_span(self, first: int, last: int) -> tuple[int, int]:
        return self._line_starts[first - 1], self._line_starts[last] - 1

    def _offset(self, line: int, byte_column: int) -> int:
        return self._line_starts[line - 1] + len(self.lines[line - 1].encode()[:byte_column].decode(errors="ignore"))

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *accumulate(len(line) + 1 for line in self.lines)]


@lru_cache(maxsize=4096)
def _parse(source: str) -> tuple[str, list[ast.stmt]]:
    """Mask each magic with Python of the same width. A cell that is not Python has no statements."""
    if _PYTHON_CELL_MAGIC.match(source) or _WRITEFILE.match(source):
        source = "#" + source[1:]
    elif source.startswith("%%"):
        return "", []
    lines = source.split("\n")
    while True:
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # the user saw any SyntaxWarning when the cell ran
                return "\n".join(lines), ast.parse("\n".join(lines)).body
        except SyntaxError as error:
            if not _mask(lines, error.lineno or 0):
                return "", []
        except (ValueError, RecursionError, MemoryError):
            return "", []


def _mask(lines: list[str], number: int) -> bool:
    line = lines[number - 1] if 0 < number <= len(lines) else ""
    if _TIMED_LINE.match(line):
        lines[number - 1] = _TIMED_LINE.sub(r"\1pass; ", line)
        return True
    magic = _MAGIC_LINE.match(line)
    if not magic:
        return False
    start = magic[magic.lastindex or 0]
    last = number
    while lines[last - 1].endswith("\\") and last < len(lines):
        last += 1
    if last == number:
        lines[number - 1] = start + MAGIC
    else:
        lines[number - 1 : last] = [f"{start}({MAGIC}", *[""] * (last - number - 1), ")"]
    return True
