"""What a shell command has printed, and whether that may be a failure."""

from __future__ import annotations

import re
import sys
from collections import deque
from contextlib import suppress
from subprocess import CalledProcessError
from typing import Any, NamedTuple

from gpudoctor.notebook.overrides import Override

_HEAD, _TAIL = 50_000, 200_000
_INTERRUPTED = (-2, 130, -15)  # Colab answers a second interrupt with SIGTERM
_SHELL_CELL = re.compile(r"\s*%%(?:script +)?(?:ba)?sh\b.*\n")
_MAY_HAVE_FAILED = re.compile(r"Error\b|Exception\b|\[\[(?:\{\{)?[nN]ode|\[Op:|Check failed")
_QUOTED_OR_COMMENT = re.compile(r"'[^']*'|\"[^\"]*\"|(?<!\S)#.*|\\\n")
_PROGRAM = re.compile(r"[\s(]*(?:(?:do|then|else|sudo|time)\s+)*([^\s)]*)")
# An error that these print is an old one.
_RUN_NOTHING = frozenset(
    {"cat", "zcat", "gzip", "gunzip", "head", "tail", "grep", "zgrep", "egrep", "rg", "sed", "awk", "cut", "sort"}
    | {"less", "more", "diff", "git", "ls", "find", "wc", "cd", "pwd", "echo", "sleep", "set", "for", "if", "done", ""}
)


class FailedCommand(NamedTuple):
    output: str
    exit_code: int  # 0 where a later command may have hidden it
    file: str = ""  # with the line, where Python started it
    line: int = 1

    @property
    def was_interrupted(self) -> bool:
        return self.exit_code in _INTERRUPTED or "KeyboardInterrupt" in self.output[-2000:]


class Transcript:
    """The start and the end of what is written to sys.stdout and sys.stderr, until it is closed."""

    def __init__(self) -> None:
        self._head = ""
        self._tail: deque[str] = deque()
        self._tail_length = 0
        self._is_open = True
        self._overrides: list[Override] = []
        for stream in (sys.stdout, sys.stderr):
            with suppress(AttributeError, TypeError):  # a stream that takes no attributes
                self._listen_to(stream)

    def close(self) -> str:
        self._is_open = False
        while self._overrides:
            self._overrides.pop().remove()
        return self._head + "".join(self._tail)

    def _listen_to(self, stream: Any) -> None:
        original = stream.write

        def write(text: str) -> Any:
            if self._is_open and type(text) is str:
                self._add(text)
            return original(text)

        self._overrides.append(Override(stream, "write", write))

    def _add(self, text: str) -> None:
        room = _HEAD - len(self._head)
        self._head += text[:room]
        if rest := text[room:][-_TAIL:]:
            self._tail.append(rest)
            self._tail_length += len(rest)
            while self._tail_length - len(self._tail[0]) >= _TAIL:
                self._tail_length -= len(self._tail.popleft())


def captured_by(error: CalledProcessError) -> str:
    parts = (
        output.decode(errors="replace") if type(output) is bytes else output for output in (error.output, error.stderr)
    )
    return "\n".join(part[-_TAIL:] for part in parts if type(part) is str).strip()


def cell_may_hide_a_failure(source: str, output: str) -> bool:
    header = _SHELL_CELL.match(source)
    return header is not None and may_hide_a_failure(source[header.end() :], output)


def may_hide_a_failure(script: str, output: str) -> bool:
    """After `|`, `||`, `;` or a line break, the exit code is that of the last command alone."""
    *hidden, _ = re.split(r"\|[|&]?|[;\n]", _QUOTED_OR_COMMENT.sub("", script).strip())
    programs = {
        found[1] for commands in hidden for command in commands.split("&&") if (found := _PROGRAM.match(command))
    }
    return bool(programs - _RUN_NOTHING and _MAY_HAVE_FAILED.search(output))
