"""Divide text into passages: errors, native log lines, and whatever else stands around them."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from itertools import groupby
from typing import Literal

_Kind = Literal["error", "native", "other"]

_ERROR_NAME = r"(?:[\w.]{0,120}\.)?(?P<type>(?:[A-Z_]\w{0,60})?(?:Error|Exception)|StopIteration|(?<=\.)error)"
_ERROR = re.compile(
    r"(?:Exception has occurred: |(?:ERROR|Error|error|E)[: ] ?(?:\w{1,20}:)? {0,8})?"
    + _ERROR_NAME
    + r"(?: \(see above for traceback\))?(?::|$| +\(note: [^)]*\))(?P<message>.*)"
)
_NATIVE = re.compile(
    r"(?:(?:\d{4}-\d\d-\d\d [\d:.]{8,18}: )?[IWEF] (?:\d{1,20} )?|[IWEF]\d{4} [\d:.]{8,30} +\d{1,20} )"
    r"\S{1,300}\.(?:cc|h|cu|cpp|hpp):\d{1,6}\] ?(?P<message>.*)"
)
_NUMBERED_ROOT = re.compile(r"\(\d{1,3}\) [A-Z][A-Za-z_ ]{2,24}: +(?P<message>.*)")
_NEXT_IN_CHAIN = ("During handling of the above", "The above exception was")
_BOUNDARY = re.compile(r"(?:\w{0,60} *)Traceback \(most recent call last\)|Epoch \d+/\d+$")
# What TensorFlow and Keras wrap around a message.
_WRAPPING = re.compile(
    r"Graph execution error:|[iI]n (?:user|converted) code:"
    r"|Detected at node \S+(?: defined at \(most recent call last\):)?"
    r"|<stack traces unavailable>|Node: '[^']{0,600}'|\d+ root error\(s\) found\.|\{\{function_node [^}]{1,600}\}\}"
    r"|Exception encountered when calling (?:layer )?[^\n]{1,300}?(?:\(\)|\(type \w+\))\."
    r"|Error in user-defined function passed to \S+ transformation with iterator: \S+"
    r'|Exception encountered at "In \[\d+\]":'  # papermill, which runs Kaggle's notebooks
)
_AFTERWORD = re.compile(
    r"\[\[(?:\{\{)?[nN]ode|\[Op:|Hint: If you want|Function call stack:|\d+ successful operations"
    r"|(?:Call a|A)rguments received"
    r"|Caused by op|Original stack trace|Errors may have originated"
    r"|An error occurred while executing the following cell:"  # nbconvert, which goes on to quote the cell
)
_CANCELLATION = re.compile(
    r"\[_Derived_\]|\b(?:was|is|been) cancell?ed|\bcancell?ed:|Collective ops is aborted|Loop execution was", re.I
)


@dataclass(frozen=True)
class Passage:
    kind: _Kind
    text: str
    error_type: str | None = None
    frames: range = range(0)  # which of the report's frames belong to its link in a chain of exceptions

    @property
    def message(self) -> str:
        """What went wrong, without the wrapping and the afterword."""
        return _AFTERWORD.split(_WRAPPING.sub("", self.text), maxsplit=1)[0].strip()

    @property
    def is_cancellation(self) -> bool:
        return bool(_CANCELLATION.search(self.text, 0, 2000))


@dataclass
class _Draft:
    """A passage that is still being read."""

    kind: _Kind
    lines: list[str] = field(default_factory=list)
    error_type: str | None = None

    def passage(self, frames: range) -> Passage:
        return Passage(self.kind, "\n".join(filter(None, self.lines)), self.error_type, frames)


def split_passages(lines: list[str | None]) -> list[Passage]:
    """The passages of each link in a chain of exceptions. `lines` has None where a frame stood."""
    passages: list[Passage] = []
    frames = range(0)
    for is_between, group in groupby(lines, key=lambda line: (line or "").lstrip().startswith(_NEXT_IN_CHAIN)):
        if not is_between:
            link = list(group)
            frames = range(frames.stop, frames.stop + link.count(None))
            passages += _passages_of_link(link, frames)
    return passages


def _passages_of_link(lines: list[str | None], frames: range) -> list[Passage]:
    drafts = [_Draft("other")]
    for line in lines:
        if line is not None:
            _add_line(drafts, line)
        elif drafts[-1].kind == "native":  # an error runs on past frames, since graph errors hold a stack
            drafts.append(_Draft("other"))
    passages = (draft.passage(frames) for draft in drafts)
    return [passage for passage in passages if passage.text or passage.error_type]


def _add_line(drafts: list[_Draft], line: str) -> None:
    """Start a new draft with the line, or add it to the last one."""
    current, text = drafts[-1], line.strip()
    if native := _native_line(text):
        drafts.append(_Draft("other", [text[: native.start()]]))
        drafts.append(_Draft("native", [text[native.start("message") :]]))
    elif _BOUNDARY.match(text):
        # A callback's traceback is part of the error that carries it.
        if not (text.startswith("Traceback") and _carries_python_error(current)):
            drafts.append(_Draft("other"))
    elif (error := _ERROR.match(text)) and error["type"] != "Error":
        drafts.append(_Draft("error", [error["message"].strip()], error["type"]))
    elif root := _NUMBERED_ROOT.match(text):
        drafts.append(_Draft("error", [root["message"]], current.error_type))
    elif current.kind == "native" and not _continues_a_log_line(line):
        drafts.append(_Draft("other", [text]))
    else:
        current.lines.append(text)


def _native_line(text: str) -> re.Match[str] | None:
    may_be_one = "] " in text or text.endswith("]")  # much quicker than the search
    return _NATIVE.search(text, 0, 1000) if may_be_one else None


def _carries_python_error(draft: _Draft) -> bool:
    return draft.kind == "error" and bool(_ERROR.match(draft.lines[-1]))


def _continues_a_log_line(line: str) -> bool:
    return line.startswith((" ", "\t", "[[", "Skipping registering", "Limit:", "InUse:", "MaxInUse:", "NumAllocs:"))
