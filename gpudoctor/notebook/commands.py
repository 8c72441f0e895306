"""Notes what `!cmd` and `%%bash` print, and how they end, without coming between them and the user."""

from __future__ import annotations

import re
import sys
from collections import deque
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

from gpudoctor.notebook.overrides import Override

if TYPE_CHECKING:
    from subprocess import CalledProcessError

    from IPython.core.interactiveshell import InteractiveShell

_HEAD, _TAIL = 50_000, 200_000
_MOST_COMMANDS = 4
_INTERRUPTED = (-2, 130, -15)  # Colab answers a second interrupt with SIGTERM
_SCRIPT_CELL = re.compile(r"\s*%%(?:bash|sh|script|cmd|python[23]?)\b")
_SHELL_CELL = re.compile(r"\s*%%(?:script +)?(?:ba)?sh\b.*\n")
_MAY_HAVE_FAILED = re.compile(r"Error\b|Exception\b|\[\[(?:\{\{)?[nN]ode|\[Op:|Check failed")
_QUOTED_OR_COMMENT = re.compile(r"'[^']*'|\"[^\"]*\"|(?<!\S)#.*|\\\n")
_PROGRAM = re.compile(r"[\s(]*(?:(?:do|then|else|sudo|time)\s+)*([^\s)]*)")
# An error that these print is an old one.
_RUN_NOTHING = frozenset(
    {"cat", "zcat", "gzip", "gunzip", "head", "tail", "grep", "zgrep", "egrep", "rg", "sed", "awk", "cut", "sort"}
    | {"less", "more", "diff", "git", "ls", "find", "wc", "cd", "pwd", "echo", "sleep", "set", "for", "if", "done", ""}
)
# IPython fills in `{name}` and `$name` from its caller's locals, so the call is made from a frame that has the user's.
_CALL = compile("_gpudoctor_call[0](*_gpudoctor_call[1], **_gpudoctor_call[2])", "<gpudoctor>", "eval")


class FailedCommand(NamedTuple):
    output: str
    exit_code: int  # 0 where a later command may have hidden it
    file: str = ""  # with the line, where Python started it
    line: int = 1


class _Transcript:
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


class Commands:
    def __init__(self, shell: InteractiveShell) -> None:
        self._shell = shell
        self._failed: list[FailedCommand] = []
        self._script: _Transcript | None = None
        self._source = ""
        self._system = Override(shell, "system", self._run)

    def remove(self) -> None:
        self.cell_ended()
        self._system.remove()

    def cell_started(self, source: str) -> None:
        self.cell_ended()
        self._source = source
        self._script = _Transcript() if _SCRIPT_CELL.match(source) else None

    def cell_ended(self) -> list[FailedCommand]:
        """The first few commands that failed in it."""
        output = self._script.close() if self._script else ""
        header = _SHELL_CELL.match(self._source) if output and not self._failed else None
        if header and _may_hide_a_failure(self._source[header.end() :], output):
            self._note(FailedCommand(output, 0))
        failed, self._failed, self._script = self._failed, [], None
        return failed

    def note_raised(self, error: CalledProcessError, native_log: str) -> None:
        """`%%bash` and `subprocess.run` raise. What they did not capture went to the cell, or to fd 2."""
        parts = (
            output.decode(errors="replace") if type(output) is bytes else output
            for output in (error.output, error.stderr)
        )
        captured = "\n".join(part[-_TAIL:] for part in parts if type(part) is str).strip()
        output = (self._script and self._script.close()) or captured or native_log
        self._note(FailedCommand(output, error.returncode))

    def _run(self, *arguments: Any, **options: Any) -> Any:
        caller, transcript = sys._getframe(1), _Transcript()
        try:
            result = eval(_CALL, {"_gpudoctor_call": (self._system.original, arguments, options)}, caller.f_locals)
        except BaseException as error:
            self._note_exit(transcript.close(), getattr(error, "returncode", 0), "", caller)
            ours = error.__traceback__ and error.__traceback__.tb_next
            error.__traceback__ = ours and ours.tb_next  # without this frame and the one made above
            raise
        self._note_exit(
            transcript.close(), self._shell.user_ns.get("_exit_code"), "".join(map(str, arguments[:1])), caller
        )
        return result

    def _note_exit(self, output: str, exit_code: Any, command: str, caller: Any) -> None:
        if type(exit_code) is int and (exit_code or _may_hide_a_failure(command, output)):
            self._note(FailedCommand(output, exit_code, caller.f_code.co_filename, caller.f_lineno))

    def _note(self, command: FailedCommand) -> None:
        was_interrupted = command.exit_code in _INTERRUPTED or "KeyboardInterrupt" in command.output[-2000:]
        if command.output and not was_interrupted and len(self._failed) < _MOST_COMMANDS:
            self._failed.append(command)


def _may_hide_a_failure(script: str, output: str) -> bool:
    """After `|`, `||`, `;` or a line break, the exit code is that of the last command alone."""
    *hidden, _ = re.split(r"\|[|&]?|[;\n]", _QUOTED_OR_COMMENT.sub("", script).strip())
    programs = {
        found[1] for commands in hidden for command in commands.split("&&") if (found := _PROGRAM.match(command))
    }
    return bool(programs - _RUN_NOTHING and _MAY_HAVE_FAILED.search(output))
