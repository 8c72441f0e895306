"""Divide text into passages: errors, native log lines, and whatever else stands around them."""

from __future__ import annotations

import re
from dataclasses import dataclass
from itertools import groupby
from typing import Literal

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
    kind: Literal["error", "native", "other"]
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


def split_passages(lines: list[str | None]) -> list[Passage]:
    """`lines` has None where a frame stood."""
    passages: list[Passage] = []
    frames = range(0)
    for is_between, group in groupby(lines, key=lambda line: (line or "").lstrip().startswith(_NEXT_IN_CHAIN)):
        if not is_between:
            link = list(group)
            frames = range(frames.stop, frames.stop + link.count(None))
            passages += _passages_of_link(link, frames)
    return passages


def _passages_of_link(lines: list[str | None], frames: range) -> list[Passage]:
    """An error runs on past frames, since graph errors hold a stack."""
    started: list[tuple[Literal["error", "native", "other"], str | None, list[str]]] = [("other", None, [])]
    for line in lines:
        kind, error_type, body = started[-1]
        text = (line or "").strip()
        if line is None:
            if kind == "native":
                started.append(("other", None, []))
        elif native := _NATIVE.search(text, 0, 1000) if "] " in text or text.endswith("]") else None:
            started.append(("other", None, [text[: native.start()]]))
            started.append(("native", None, [text[native.start("message") :]]))
        elif _BOUNDARY.match(text):
            # A callback's traceback is part of the error that carries it.
            if not (kind == "error" and text.startswith("Traceback") and _carries_python_error(body)):
                started.append(("other", None, []))
        elif (error := _ERROR.match(text)) and error["type"] != "Error":
            started.append(("error", error["type"], [error["message"].strip()]))
        elif root := _NUMBERED_ROOT.match(text):
            started.append(("error", error_type, [root["message"]]))
        elif kind == "native" and not _continues_a_log_line(line):
            started.append(("other", None, [text]))
        else:
            body.append(text)
    passages = (Passage(kind, "\n".join(filter(None, body)), error_type, frames) for kind, error_type, body in started)
    return [passage for passage in passages if passage.text or passage.error_type]


def _carries_python_error(body: list[str]) -> bool:
    return bool(_ERROR.match(body[-1]))


def _continues_a_log_line(line: str) -> bool:
    return line.startswith((" ", "\t", "[[", "Skipping registering", "Limit:", "InUse:", "MaxInUse:", "NumAllocs:"))
