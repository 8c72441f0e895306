"""Stack frames, in every format that Python, IPython and TensorFlow print."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, replace

_TAIL = r"(?P<rest>.*)"
_HEADERS = [
    re.compile(pattern)
    for pattern in (
        r'File "(?P<file>[^"]{1,500})", line (?P<line>\d{1,9})(?:, in (?P<function><[^>]{1,40}>|\S+))?(?: +\*+)?'
        + _TAIL,
        r"File (?P<file>[^\"]{1,500}?):(?P<line>\d{1,9})(?:,? in (?P<function>[^\s(]+).*)?$",
        r"Cell In ?\[(?P<cell>\d{1,9})\], line (?P<line>\d{1,9})(?:, in (?P<function>[^\s(]+))?",
        r"Input In \[(?P<cell>\d{1,9})\], in (?P<function>[^\s(]+)",
        r"(?P<file><[^>]{1,80}>|(?:[~/\\.]|\w:)[^\"]{0,500}?\.pyc?) in (?P<function><[^>]{1,40}>|[\w.]+(?=\())",
        r"(?P<file><[^>]{1,80}>|(?:[~/\\.]|\w:)[^\"]{0,500}?\.py):(?P<line>\d{1,9}) (?P<function>[\w<>]+)(?: +\*+)?$",
    )
]
_NUMBERED = re.compile(r"(?P<arrow>-*> *)?(?P<number>\d{1,6})(?: (?P<code>.*)|$)")
_DECORATION = re.compile(
    r"[~^]+$|\.\.\.<\d+ lines>\.\.\.$|\(\.\.\.\)|\d+ frames?$|-{20,}$|raise [\w.]+(?:\(|$)"
    r"|=== Source Location Trace|\S{1,200}\.(?:cc|h):\d+$"
)
_DEFINED_AT = re.compile(r"\(defined at (?P<file>[^()]{1,500}):(?P<line>\d{1,9})\)")
_OWN_FOLDER = os.path.dirname(os.path.dirname(__file__)) + os.sep
_CELL_FILE = re.compile(r"<ipython-input-(?P<cell>\d{1,9})-|ipykernel_\w+/\d+\.py|ipython-input-[\d-]+\.py|<timed ")
_LIBRARY_FILE = re.compile(
    r"(?:site|dist)-packages/|(?:^|/)lib(?:64)?/python|/Lib/|^<(?!ipython|timed|stdin)|__autograph_generated|\.px[id]$|\.pyx$"
)
_TENSORFLOW_FILE = re.compile(
    r"(?:-packages/(?:tensorflow\w*|keras\w*|tf_keras)|(?:^|/)(?:tensorflow(?:_core)?/python|(?:tf_)?keras/(?:src|engine)))/"
)


@dataclass(frozen=True)
class Frame:
    file: str = ""
    line: int = 0
    function: str = ""
    cell: int | None = None
    source: str = ""

    @property
    def in_a_cell(self) -> bool:
        return self.cell is not None or bool(_CELL_FILE.search(self.posix_file))

    @property
    def in_tensorflow(self) -> bool:
        return bool(_TENSORFLOW_FILE.search(self.posix_file))

    @property
    def is_users(self) -> bool:
        return self.in_a_cell or not (self.in_tensorflow or self.is_ours or _LIBRARY_FILE.search(self.posix_file))

    @property
    def is_ours(self) -> bool:
        """Whether it is gpudoctor's own. A fix runs the user's statements from such frames."""
        return self.file.startswith(_OWN_FOLDER)

    @property
    def posix_file(self) -> str:
        """The file with forward slashes, as the error may come from Windows."""
        return self.file.replace("\\", "/")


def split_frames(lines: list[str]) -> tuple[list[Frame], list[str | None]]:
    """The frames, and the other lines with None where a frame stood. Quoted source is not among those."""
    frames: list[Frame] = []
    others: list[str | None] = []
    source_indent: int | None = None  # lines indented deeper than this belong to the last frame
    for index, line in enumerate(lines):
        text = line.lstrip()
        indent = len(line) - len(text)
        if not text:
            source_indent = None
            others.append("")
        elif header := _header(text):
            frames.append(_frame(header))
            others.append(None)
            source_indent = indent
            if rest := header.groupdict().get("rest", "").strip():  # the line breaks were lost
                if _ends_a_frame(lines, index + 1):
                    frames[-1] = replace(frames[-1], source=rest)
                else:
                    others.append(rest)
        elif numbered := _numbered_source(lines, index):
            if frames:
                frames[-1] = _with_numbered_source(frames[-1], numbered)
        elif _DECORATION.match(text):
            pass
        elif source_indent is not None and _is_quoted_source(lines, index, indent - source_indent):
            frames[-1] = replace(frames[-1], source=frames[-1].source or text)
        else:
            source_indent = None
            others.append(line)
            if defined_at := _DEFINED_AT.search(text):
                frames.append(_frame(defined_at))
                others.append(None)
    return frames, others


def _header(text: str) -> re.Match[str] | None:
    if text.startswith(("File ", "Cell ", "Input In", "<")) or ".py" in text[:500]:
        return next(filter(None, (pattern.match(text) for pattern in _HEADERS)), None)
    return None


def _frame(header: re.Match[str]) -> Frame:
    fields = {name: value for name, value in header.groupdict().items() if value}
    file = fields.get("file", "")
    cell_file = _CELL_FILE.search(file)
    cell = fields.get("cell") or (cell_file and cell_file["cell"])
    return Frame(file, int(fields.get("line", 0)), fields.get("function", ""), int(cell) if cell else None)


def _numbered_source(lines: list[str], index: int) -> re.Match[str] | None:
    """IPython's numbered lines: marked with an arrow, or counting on from a neighbour."""
    numbered = _NUMBERED.match(lines[index].lstrip())
    if not numbered or numbered["arrow"]:
        return numbered
    for step in (-1, 1):
        neighbour = _NUMBERED.match(lines[index + step].lstrip()) if 0 <= index + step < len(lines) else None
        if neighbour and int(neighbour["number"]) == int(numbered["number"]) + step:
            return numbered
    is_a_frames_only_line = lines[index].startswith("   ") and index > 0 and _follows_a_header(lines, index)
    return numbered if is_a_frames_only_line else None


def _follows_a_header(lines: list[str], index: int) -> bool:
    return _header(lines[index - 1].lstrip()) is not None


def _with_numbered_source(frame: Frame, numbered: re.Match[str]) -> Frame:
    """The first line with an arrow is the one that the frame was running."""
    if frame.source or not numbered["arrow"]:
        return frame
    return replace(frame, line=int(numbered["number"]), source=(numbered["code"] or "").strip())


def _is_quoted_source(lines: list[str], index: int, depth: int) -> bool:
    """Whether the line is the last frame's source. `depth` is how much deeper it is indented than the frame."""
    if depth:
        return depth > 0 and not _ends_a_frame(lines, index)
    # With the indentation lost, source is the single line between a frame and whatever ends it.
    return _follows_a_header(lines, index) and not _ends_a_frame(lines, index) and _ends_a_frame(lines, index + 1)


def _ends_a_frame(lines: list[str], index: int) -> bool:
    text = lines[index].lstrip() if index < len(lines) else ""
    return bool(_header(text) or re.match(r"[\w.]{0,120}(?:Error|Exception)(?::| \(see|$)|Node: '", text))
