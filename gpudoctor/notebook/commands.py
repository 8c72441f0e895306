"""Notes what `!cmd` and `%%bash` print, and how they end, without coming between them and the user."""

from __future__ import annotations

import re
import sys
from typing import TYPE_CHECKING, Any

from gpudoctor.notebook.overrides import Override

if TYPE_CHECKING:
    from subprocess import CalledProcessError

    from IPython.core.interactiveshell import InteractiveShell

    from gpudoctor.notebook.command_output import FailedCommand, Transcript

_MOST_COMMANDS = 4
_SCRIPT_CELL = r"\s*%%(?:bash|sh|script|cmd|python[23]?)\b"
# IPython fills in `{name}` and `$name` from its caller's locals, so the call is made from a frame that has the user's.
_CALL = compile("_gpudoctor_call[0](*_gpudoctor_call[1], **_gpudoctor_call[2])", "<gpudoctor>", "eval")


class Commands:
    """It imports `command_output` only for a command, so that loading the extension stays quick."""

    def __init__(self, shell: InteractiveShell) -> None:
        self._shell = shell
        self._failed: list[FailedCommand] = []
        self._script: Transcript | None = None
        self._source = ""
        self._system = Override(shell, "system", self._run)

    def remove(self) -> None:
        self.cell_ended()
        self._system.remove()

    def cell_started(self, source: str) -> None:
        self.cell_ended()
        if "%%" in source and re.match(_SCRIPT_CELL, source):
            from gpudoctor.notebook.command_output import Transcript

            self._source, self._script = source, Transcript()

    def cell_ended(self) -> list[FailedCommand]:
        """The first few commands that failed in it."""
        if self._script:
            from gpudoctor.notebook.command_output import FailedCommand, cell_may_hide_a_failure

            output = self._script.close()
            if not self._failed and cell_may_hide_a_failure(self._source, output):
                self._note(FailedCommand(output, 0))
        failed, self._failed, self._script = self._failed, [], None
        return failed

    def note_raised(self, error: CalledProcessError, native_log: str) -> None:
        """`%%bash` and `subprocess.run` raise. What they did not capture went to the cell, or to fd 2."""
        from gpudoctor.notebook.command_output import FailedCommand, captured_by

        output = (self._script and self._script.close()) or captured_by(error) or native_log
        self._note(FailedCommand(output, error.returncode))

    def _run(self, *arguments: Any, **options: Any) -> Any:
        from gpudoctor.notebook.command_output import Transcript

        caller, transcript = sys._getframe(1), Transcript()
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
        from gpudoctor.notebook.command_output import FailedCommand, may_hide_a_failure

        if type(exit_code) is int and (exit_code or may_hide_a_failure(command, output)):
            self._note(FailedCommand(output, exit_code, caller.f_code.co_filename, caller.f_lineno))

    def _note(self, command: FailedCommand) -> None:
        if command.output and not command.was_interrupted and len(self._failed) < _MOST_COMMANDS:
            self._failed.append(command)
